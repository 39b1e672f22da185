# From the repository's root: docker build -f serving/Dockerfile -t stylecap-serving .
# For a GPU, add --build-arg TAG=2.20.0-gpu. Arguments to `docker run` are further server flags.
ARG TAG=2.20.0
FROM tensorflow/serving:${TAG}

COPY serving/*.config /etc/stylecap/
COPY saved_models /models

USER 65534
ENTRYPOINT ["tensorflow_model_server", \
    "--port=8500", \
    "--rest_api_port=8501", \
    "--model_config_file=/etc/stylecap/models.config", \
    "--enable_batching=true", \
    "--batching_parameters_file=/etc/stylecap/batching.config", \
    "--monitoring_config_file=/etc/stylecap/monitoring.config"]
