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
          # Only cached tool results have a TTL, so no taught pronunciation is ever evicted.
          args: [
            --port, "6379", --dir, /data, --appendonly, "yes", --appendfsync, always,
            --maxmemory, 256mb, --maxmemory-policy, volatile-lru,
          ]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec: {command: [redis-cli, -e, ping]} # an error while it replays its file
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 50m, memory: 320Mi}
            limits: {memory: 768Mi} # rewriting the file forks the server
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
          requests: {storage: 2Gi}
