apiVersion: v1
kind: Namespace
metadata:
  name: areamesh
  labels: {pod-security.kubernetes.io/enforce: restricted}
