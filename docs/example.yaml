# A ConfigMap and the Deployment that reads it. The Deployment names "web-config",
# and is bound to whichever version that is in each cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-config
  annotations:
    strategy.spinnaker.io/max-version-history: "3"
data:
  GREETING: hello
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: nginx:1.27.3
          envFrom:
            - configMapRef: {name: web-config}
