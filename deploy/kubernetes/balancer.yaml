apiVersion: apps/v1
kind: Deployment
metadata:
  name: balancer
  labels: {role: service}
spec:
  replicas: 2
  selector:
    matchLabels: {app: balancer}
  template:
    metadata:
      labels: {app: balancer}
    spec:
      containers:
        - name: service
          args: [serve, balancer]
          env:
            - {name: AREAMESH_NATS_USER, value: balancer}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
      volumes:
        - name: secrets
          secret: {secretName: balancer, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: balancer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: balancer}
