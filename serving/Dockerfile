# From the repository's root: docker build -f serving/Dockerfile -t stylecap-serving .
# The official image is for amd64 processors with AVX only.
# For a GPU, add --build-arg TAG=2.20.0-gpu, a tag that is unconfirmed.
# Arguments to `docker run` are further server flags.
ARG TAG=2.20.0
FROM tensorflow/serving:${TAG}

COPY serving/*.config /etc/stylecap/
COPY saved_models /models

USER 65534
# A request holds its thread while it is queued. With more threads than the queues have places, a
# probe finds a free one, and a request too many is turned away at once. See batching.config.
# A gRPC client stays with one server until its connection ends, so connections are ended.
ENTRYPOINT ["tensorflow_model_server", \
    "--port=8500", \
    "--rest_api_port=8501", \
    "--rest_api_num_threads=96", \
    "--rest_api_timeout_in_ms=25000", \
    "--grpc_max_threads=96", \
    "--grpc_channel_arguments=grpc.max_connection_age_ms=60000", \
    "--tensorflow_session_config_file=/etc/stylecap/session.config", \
    "--model_config_file=/etc/stylecap/models.config", \
    "--enable_batching=true", \
    "--batching_parameters_file=/etc/stylecap/batching.config", \
    "--monitoring_config_file=/etc/stylecap/monitoring.config"]
