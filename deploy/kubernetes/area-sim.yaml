apiVersion: apps/v1
kind: Deployment
metadata:
  name: area-sim
  labels: {role: service}
spec:
  replicas: 3
  # A new host is there before an old one hands its areas over.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: area-sim}
  template:
    metadata:
      labels: {app: area-sim}
    spec:
      containers:
        - name: service
          args: [serve, area-sim]
          env:
            - {name: AREAMESH_NATS_USER, value: area-sim}
          resources:
            requests: {cpu: "1", memory: 512Mi}
      volumes:
        - name: secrets
          secret: {secretName: area-sim, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: area-sim
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: area-sim}
