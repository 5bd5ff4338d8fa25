# A token opens one gateway, so each has an address of its own: gateway-N.GATEWAY_DOMAIN must lead to
# the Service gateway-N. Add a Service with each replica.
# A gateway that is stopping is not ready, but its players still need it while it moves them: hence publishNotReadyAddresses.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gateway
  labels: {role: service}
spec:
  replicas: 2
  serviceName: gateway
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      containers:
        - name: service
          args: [serve, gateway]
          env:
            - {name: AREAMESH_NATS_USER, value: gateway}
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: AREAMESH_GATEWAY_LISTEN, value: "0.0.0.0:27020"}
            - {name: AREAMESH_GATEWAY_PUBLIC, value: "$(POD).$(GATEWAY_DOMAIN):27020"}
            - {name: AREAMESH_WEBSOCKET_URL, value: "wss://$(POD).$(GATEWAY_DOMAIN):27020"}
            - {name: AREAMESH_TLS_CERT, value: "/etc/areamesh/tls/tls.crt"}
            - {name: AREAMESH_TLS_KEY, value: "/etc/areamesh/tls/tls.key"}
          ports:
            - {name: game, containerPort: 27020, protocol: UDP}
          resources:
            requests: {cpu: "1", memory: 256Mi}
          volumeMounts:
            - {name: tls, mountPath: /etc/areamesh/tls, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: gateway, defaultMode: 0440}
        - name: tls
          secret: {secretName: public-tls, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: gateway}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway-0
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: gateway-0}
  ports:
    - {name: game, port: 27020, protocol: UDP}
    - {name: websocket, port: 27020, protocol: TCP}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway-1
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: gateway-1}
  ports:
    - {name: game, port: 27020, protocol: UDP}
    - {name: websocket, port: 27020, protocol: TCP}
