apiVersion: apps/v1
kind: Deployment
metadata:
  name: antiphon
spec:
  template:
    spec:
      containers:
        - name: antiphon
          envFrom:
            - configMapRef: {name: antiphon-settings}
            - secretRef: {name: antiphon-api-keys} # TENANT=key
              prefix: ANTIPHON_GATEWAY__API_KEYS__
            # The webhook's secret, Twilio's token, and the variables that agents' files name.
            - secretRef: {name: antiphon-gateway-env, optional: true}
          env:
            - {name: ANTIPHON_GATEWAY__HTTP_PORT, value: "7711"}
            - {name: ANTIPHON_ADDRESSES__ASR, value: "antiphon-asr:7710"}
            - {name: ANTIPHON_ADDRESSES__PREDICTOR, value: "antiphon-predictor:7710"}
            - {name: ANTIPHON_ADDRESSES__LLM, value: "antiphon-llm:7710"}
            - {name: ANTIPHON_ADDRESSES__LM, value: "antiphon-lm:7710"}
            - {name: ANTIPHON_ADDRESSES__ACOUSTIC, value: "antiphon-acoustic:7710"}
            - {name: ANTIPHON_ADDRESSES__VOCODER, value: "antiphon-vocoder:7710"}
            - {name: ANTIPHON_ADDRESSES__PRONUNCIATION, value: "antiphon-pronunciation:7710"}
          ports:
            - {name: http, containerPort: 7711}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          lifecycle:
            preStop:
              sleep: {seconds: 5} # for the ingress to stop sending it new calls
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi} # gateway.max_requests uploads of 25 MB wait here
