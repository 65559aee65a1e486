apiVersion: v1
kind: Service
metadata:
  name: antiphon-phone
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps the caller's address, which phone.allow is checked against
  selector: {app.kubernetes.io/name: antiphon, app.kubernetes.io/component: gateway}
  ports: # a Service takes no range
    - {name: sip, protocol: UDP, port: 5060}
    - {name: sip-tcp, protocol: TCP, port: 5060}
    - {name: sip-tls, protocol: TCP, port: 5061}
    - {name: media-10000, protocol: UDP, port: 10000}
    - {name: media-10001, protocol: UDP, port: 10001}
    - {name: media-10002, protocol: UDP, port: 10002}
    - {name: media-10003, protocol: UDP, port: 10003}
    - {name: media-10004, protocol: UDP, port: 10004}
    - {name: media-10005, protocol: UDP, port: 10005}
    - {name: media-10006, protocol: UDP, port: 10006}
    - {name: media-10007, protocol: UDP, port: 10007}
    - {name: media-10008, protocol: UDP, port: 10008}
    - {name: media-10009, protocol: UDP, port: 10009}
    - {name: media-10010, protocol: UDP, port: 10010}
    - {name: media-10011, protocol: UDP, port: 10011}
    - {name: media-10012, protocol: UDP, port: 10012}
    - {name: media-10013, protocol: UDP, port: 10013}
    - {name: media-10014, protocol: UDP, port: 10014}
    - {name: media-10015, protocol: UDP, port: 10015}
    - {name: media-10016, protocol: UDP, port: 10016}
    - {name: media-10017, protocol: UDP, port: 10017}
    - {name: media-10018, protocol: UDP, port: 10018}
    - {name: media-10019, protocol: UDP, port: 10019}
