apiVersion: apps/v1
kind: Deployment
metadata:
  name: antiphon
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be ANTIPHON_* variables, which are settings
      terminationGracePeriodSeconds: 75 # longer than preStop and the drain together
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: antiphon}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: antiphon
          image: antiphon
          # The image's settings name the models that it holds. Each folder adds a service's name.
          args: [serve, --config, /etc/antiphon/antiphon.toml]
          envFrom:
            - configMapRef: {name: antiphon-settings}
          ports:
            - {name: grpc, containerPort: 7710}
            - {name: health, containerPort: 7712} # never TLS, which a kubelet cannot speak
            - {name: metrics, containerPort: 9464}
          # "live" is serving while the models load and while calls drain; readiness is not.
          startupProbe:
            grpc: {port: 7712, service: live}
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 60
          readinessProbe:
            grpc: {port: 7712}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 7712, service: live}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 35} # a stage outlasts the drain of a gateway that stops with it
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
