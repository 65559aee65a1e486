apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      containers:
        - name: antiphon
          env:
            - {name: ANTIPHON_INSECURE, value: "false"}
            - {name: ANTIPHON_MESH_TLS__CERT, value: /etc/mesh-tls/tls.crt}
            - {name: ANTIPHON_MESH_TLS__KEY, value: /etc/mesh-tls/tls.key}
            - {name: ANTIPHON_MESH_TLS__CA, value: /etc/mesh-tls/ca.crt}
          volumeMounts:
            - {name: mesh-tls, mountPath: /etc/mesh-tls, readOnly: true}
      volumes:
        - name: mesh-tls
          secret: {secretName: antiphon-mesh-tls}
