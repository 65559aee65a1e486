apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 15s # so a rate spans a minute at least, and holds a few turns
      # A turn's links, as a browser reaches them. A viewer may not open Grafana's own trace view.
      exemplarTraceIdDestinations:
        - name: trace_id
          url: http://127.0.0.1:16686/trace/$${__value.raw}
          urlDisplayLabel: Open the trace
        - name: session_id
          url: http://127.0.0.1:7711/calls#$${__value.raw}
          urlDisplayLabel: Open the call
  - name: Jaeger
    uid: jaeger
    type: jaeger
    access: proxy
    url: http://jaeger:16686
