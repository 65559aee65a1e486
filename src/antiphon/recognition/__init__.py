"""The models that listen, shared by the asr service, training and the benchmarks."""
