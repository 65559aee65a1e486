# SIP for the gateway. It needs a Secret antiphon-phone that holds ANTIPHON_PHONE__PUBLIC_HOST (the
# load balancer's address) and a guard, such as ANTIPHON_PHONE__ALLOW=["192.0.2.0/24"].
# For calls in by TLS, docs/sip.md says how to give it a certificate.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [service.yaml, network-policy.yaml]
patches:
  - target: {kind: Deployment, name: antiphon-gateway}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: antiphon-phone}}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: ANTIPHON_PHONE__SIP_PORT, value: "5060"}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: ANTIPHON_PHONE__RTP_PORTS, value: "[10000, 10019]"}
      - op: add
        path: /spec/template/spec/containers/0/ports/-
        value: {name: sip, containerPort: 5060, protocol: UDP}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: sip-tls, secret: {secretName: antiphon-phone-tls, optional: true}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: sip-tls, mountPath: /etc/antiphon-sip, readOnly: true}
      # A call's SIP and RTP are separate flows, which two pods would share between them.
      - {op: replace, path: /spec/strategy, value: {type: Recreate}}
  - target: {kind: HorizontalPodAutoscaler, name: antiphon-gateway}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 1}
