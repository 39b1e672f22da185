# Two workers with one GPU each. For more, raise `completions` and `parallelism`, and list each
# in TF_CONFIG.
apiVersion: v1
kind: Service
metadata:
  name: stylecap-train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: stylecap-train
  ports:
    - port: 2222
---
apiVersion: batch/v1
kind: Job
metadata:
  name: stylecap-train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 20 # One death restarts every worker, and each restart counts.
  template:
    spec:
      subdomain: stylecap-train
      restartPolicy: OnFailure
      containers:
        - name: worker
          image: stylecap-train # Yours, with tensorflow[and-cuda].
          workingDir: /app
          command:
            - python
            - scripts/train_senti_attend.py
            - --strategy=multi_worker
            - --config=/volume/my.yaml
            - --data=/volume/data
            - --out=/volume/runs/mine
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: TF_CONFIG
              value: >-
                {"cluster": {"worker": ["stylecap-train-0.stylecap-train:2222",
                "stylecap-train-1.stylecap-train:2222"]},
                "task": {"type": "worker", "index": $(INDEX)}}
          ports:
            - containerPort: 2222
          resources:
            limits:
              nvidia.com/gpu: 1
          volumeMounts:
            - name: volume
              mountPath: /volume
      volumes:
        - name: volume
          persistentVolumeClaim:
            claimName: stylecap
