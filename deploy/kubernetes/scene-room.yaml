apiVersion: apps/v1
kind: Deployment
metadata:
  name: scene-room
  labels: {role: service}
spec:
  replicas: 2
  selector:
    matchLabels: {app: scene-room}
  template:
    metadata:
      labels: {app: scene-room}
    spec:
      containers:
        - name: service
          args: [serve, scene-room]
          env:
            - {name: AREAMESH_NATS_USER, value: scene-room}
            - {name: AREAMESH_REPLICAS, value: "3"}
          # It imports its world file's levels before it answers probes, which can take minutes on a small share of a core.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 900
          resources:
            requests: {cpu: 100m, memory: 128Mi}
      volumes:
        - name: secrets
          secret: {secretName: scene-room, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scene-room
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: scene-room}
