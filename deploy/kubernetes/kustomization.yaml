# Kafka and Redis are yours to provide. Set the image and the addresses, then:
#   kubectl create secret generic mumd --from-env-file=secrets.env   (MUMD_REDIS, MUMD_KAFKA_PASSWORD)
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
images:
  - name: mumd
    newName: registry.example.com/mumd
    newTag: 0.2.0
configMapGenerator:
  - name: mumd-settings
    literals:
      - MUMD_KAFKA=kafka:9092
      - MUMD_TOPIC=posts
      - MUMD_SNAPSHOTS=/var/lib/mumd/snapshots
