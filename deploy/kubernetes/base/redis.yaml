apiVersion: v1
kind: Service
metadata:
  name: antiphon-redis
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: antiphon-redis
spec:
  serviceName: antiphon-redis
  selector:
    matchLabels: {app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: {app.kubernetes.io/component: redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.4
          command: [redis-server]
          # Only cached tool results and saved calls have a TTL, so no pronunciation is evicted.
          # The size holds them, and pronunciation.capacity entries with recordings of 2.5 s.
          args: [
            --port, "6379", --protected-mode, "no",
            --dir, /data, --appendonly, "yes", --appendfsync, always,
            --maxmemory, 1gb, --maxmemory-policy, volatile-lru,
          ]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec: {command: [redis-cli, -e, ping]} # an error while it replays its file
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 50m, memory: 1280Mi}
            limits: {memory: 2Gi} # rewriting the file forks the server
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi} # the file doubles before it is rewritten beside itself
