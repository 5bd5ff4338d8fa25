apiVersion: apps/v1
kind: Deployment
metadata:
  name: migration-router
  labels: {role: service}
spec:
  replicas: 2
  selector:
    matchLabels: {app: migration-router}
  template:
    metadata:
      labels: {app: migration-router}
    spec:
      containers:
        - name: service
          args: [serve, migration-router]
          env:
            - {name: AREAMESH_NATS_USER, value: migration-router}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
      volumes:
        - name: secrets
          secret: {secretName: migration-router, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: migration-router
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: migration-router}
