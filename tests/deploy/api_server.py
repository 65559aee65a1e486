"""A real kube-apiserver and etcd on loopback. Nothing runs the pods that it accepts."""

import secrets

from programs import free_port, output, program


class ApiServer:
    def __init__(self, processes):
        folder, token, port = processes.folder, secrets.token_hex(), free_port()
        store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
        (folder / "kubeconfig").touch()
        output("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
        etcd = [
            program("etcd"),
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peers}",
        ]
        api_server = [
            program("kube-apiserver"),
            f"--etcd-servers={store}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certificates",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=tests",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount",  # no controller makes the default one
        ]
        self.access = {  # as Prometheus takes it
            "api_server": f"https://127.0.0.1:{port}",
            "authorization": {"credentials": token},
            "tls_config": {"ca_file": str(folder / "certificates/apiserver.crt")},
        }
        self._kubectl = [
            program("kubectl"),
            f"--kubeconfig={folder / 'kubeconfig'}",
            f"--cache-dir={folder / 'cache'}",
            f"--server=https://127.0.0.1:{port}",
            f"--certificate-authority={folder / 'certificates/apiserver.crt'}",
            f"--token={token}",
            "--warnings-as-errors",  # Pod Security only warns about a Deployment
        ]
        processes.start("etcd", etcd, environment={})
        processes.start("kube-apiserver", api_server, environment={})
        processes.until(lambda: output(*self._kubectl, "get", "--raw=/readyz", env={}))

    def apply(self, text, *flags):
        command = "apply", "--server-side", "--validate=strict", "--filename=-", *flags
        return output(*self._kubectl, *command, input=text, env={})
