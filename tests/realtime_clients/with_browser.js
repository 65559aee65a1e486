// scenario.py's caller, in a page. It stands in for the microphone, and records what comes back.

async function converse({ instructions, lastWords, rate, questions }) {
  const { RealtimeAgent, RealtimeSession, tool } = OpenAIAgentsRealtime;
  const report = { cities: [], interruptions: 0, errors: [] };
  const context = new AudioContext({ sampleRate: rate });
  const microphone = context.createMediaStreamDestination();
  navigator.mediaDevices.getUserMedia = async () => microphone.stream;
  const room = new ConstantSourceNode(context, { offset: 0 });
  room.connect(microphone);
  room.start();

  function say(base64) {
    const samples = new Int16Array(Uint8Array.fromBase64(base64).buffer);
    const buffer = context.createBuffer(1, samples.length, rate);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(microphone);
    source.start();
  }

  const reply = [];
  function record(track) {
    const recorder = context.createScriptProcessor(4096, 1, 1);
    recorder.onaudioprocess = ({ inputBuffer }) => reply.push(...inputBuffer.getChannelData(0));
    context.createMediaStreamSource(new MediaStream([track])).connect(recorder).connect(context.destination);
  }

  const weather = tool({
    name: "weather",
    description: "The weather in a city.",
    parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"], additionalProperties: false },
    execute: async ({ city }) => {
      report.cities.push(city);
      return "It is raining";
    },
  });
  const session = new RealtimeSession(new RealtimeAgent({ name: "Weather", instructions, tools: [weather] }));
  const said = (role) =>
    session.history.filter((item) => item.role === role).flatMap((item) => item.content.map((part) => part.transcript));
  const answered = Promise.withResolvers();
  session.on("error", (error) => report.errors.push(JSON.stringify(error)));
  session.on("transport_event", ({ type }) => {
    if (type === "output_audio_buffer.started" && !report.interruptions) setTimeout(say, 1000, questions[1]);
    if (type === "output_audio_buffer.cleared") {
      report.interruptions += 1;
      record(session.transport.connectionState.peerConnection.getReceivers()[0].track);
    }
    if (type === "output_audio_buffer.stopped" && said("assistant").at(-1).endsWith(lastWords)) {
      setTimeout(answered.resolve, 1000);
    }
  });

  const secret = await fetch("/v1/realtime/client_secrets", { method: "POST" });
  await session.connect({ apiKey: (await secret.json()).value, url: `${location.origin}/v1/realtime/calls` });
  say(questions[0]);
  await answered.promise;
  report.transcripts = said("user");
  session.close();
  const pcm = Int16Array.from(reply, (sample) => sample * 32767);
  return { ...report, reply: new Uint8Array(pcm.buffer).toBase64() };
}
