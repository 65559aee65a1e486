"""A real Prometheus on loopback."""

from programs import fetch, free_port, program


class Prometheus:
    def __init__(self, processes, config):
        address = f"127.0.0.1:{free_port()}"
        self._api = f"http://{address}/api/v1"
        flags = [f"--config.file={config}", f"--web.listen-address={address}"]
        processes.start("prometheus", [program("prometheus"), *flags])

    def get(self, route, **parameters):
        return fetch(f"{self._api}/{route}", **parameters)["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]

    def rules(self):
        return {rule["name"]: rule for g in self.get("rules")["groups"] for rule in g["rules"]}
