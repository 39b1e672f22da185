"""The files in serving/, against TF Serving's protos and each other."""

import json
import re
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from google.protobuf import descriptor_pb2, message_factory, text_format, wrappers_pb2
from tensorflow.core.protobuf.config_pb2 import ConfigProto
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from keras_stylecap import Client
from keras_stylecap.serving.grappler import write_session_config
from keras_stylecap.serving.protocol import INPUTS, MAX_ROWS, SERVER_IMAGE, SESSION_FILE, XLA_FLAG

SERVING = Path(__file__).parents[1] / "serving"
DOCKERFILE = (SERVING / "Dockerfile").read_text()
_, *FLAGS = json.loads(DOCKERFILE.split("ENTRYPOINT")[1].replace("\\\n", ""))
FLAGS = dict(flag.removeprefix("--").split("=", 1) for flag in FLAGS)
MANIFEST = list(yaml.safe_load_all((SERVING / "kubernetes.yaml").read_text()))
# CPU seconds of a full batch of each signature. See "Overload" in docs/serving.md.
BATCH_SECONDS = (1.8, 1.9, 2.8, 2.9, 3.1)

# tensorflow-serving-api lacks these messages. The fields are those of monitoring_config.proto and
# session_bundle_config.proto in TF Serving's source.
MISSING_PROTOS = """
name: "missing.proto" package: "missing" syntax: "proto3"
dependency: "google/protobuf/wrappers.proto"
message_type {
  name: "PrometheusConfig"
  field { name: "enable" number: 1 type: TYPE_BOOL }
  field { name: "path" number: 2 type: TYPE_STRING }
}
message_type {
  name: "MonitoringConfig"
  field { name: "prometheus_config" number: 1 type_name: "PrometheusConfig" }
}
message_type {
  name: "BatchingParameters"
  field { name: "max_batch_size" number: 1 type_name: ".google.protobuf.Int64Value" }
  field { name: "batch_timeout_micros" number: 2 type_name: ".google.protobuf.Int64Value" }
  field { name: "max_enqueued_batches" number: 3 type_name: ".google.protobuf.Int64Value" }
  field { name: "num_batch_threads" number: 4 type_name: ".google.protobuf.Int64Value" }
}
"""


@pytest.fixture(scope="module")
def configs():
    file = text_format.Parse(MISSING_PROTOS, descriptor_pb2.FileDescriptorProto())
    types = wrappers_pb2.DESCRIPTOR.pool.AddSerializedFile(file.SerializeToString())
    messages = {
        "models": ModelServerConfig,
        "session": ConfigProto,
        "batching": message_factory.GetMessageClass(
            types.message_types_by_name["BatchingParameters"]
        ),
        "monitoring": message_factory.GetMessageClass(
            types.message_types_by_name["MonitoringConfig"]
        ),
    }
    return {
        path.stem: text_format.Parse(path.read_text(), messages[path.stem]())
        for path in SERVING.glob("*.config")
    }


def test_the_image_is_of_our_tensorflow_and_reads_every_config(configs):
    assert "tensorflow/serving:" + re.search("ARG TAG=(.*)", DOCKERFILE)[1] == SERVER_IMAGE
    assert SERVER_IMAGE.split(":")[1].split(".")[:2] == version("tensorflow").split(".")[:2]
    assert {Path(x).stem for x in FLAGS.values() if x.endswith(".config")} == set(configs)
    assert configs["batching"].max_batch_size.value == MAX_ROWS


def test_an_export_has_the_images_session_config(configs, tmp_path):
    (tmp_path / SESSION_FILE).parent.mkdir()
    write_session_config(tmp_path)
    written = text_format.Parse((tmp_path / SESSION_FILE).read_text(), ConfigProto())
    assert written == configs["session"]


def test_full_queues_drain_in_time_and_leave_threads_for_the_probes(configs):
    batching = configs["batching"]
    queued, running = batching.max_enqueued_batches.value, batching.num_batch_threads.value
    batches = len(INPUTS) * queued + running
    work = queued * sum(BATCH_SECONDS) + running * max(BATCH_SECONDS)
    server_timeout = int(FLAGS["rest_api_timeout_in_ms"]) / 1000
    assert work < server_timeout < Client.__init__.__kwdefaults__["timeout"]
    for threads in ("rest_api_num_threads", "grpc_max_threads"):
        assert int(FLAGS[threads]) > batches * MAX_ROWS + 8
    assert "grpc.max_connection_age_ms=" in FLAGS["grpc_channel_arguments"]


def test_compose_publishes_on_localhost_and_allows_xla_where_it_says():
    services = yaml.safe_load((SERVING / "compose.yaml").read_text())["services"]
    assert {name: service.get("command") for name, service in services.items()} == {
        "cpu": None,
        "cpu-xla": [XLA_FLAG],
        "gpu": None,
        "gpu-xla": [XLA_FLAG.replace("cpu", "gpu")],
    }
    assert all(service["profiles"] == [name] for name, service in services.items())
    assert {port.split(":")[0] for x in services.values() for port in x["ports"]} == {"127.0.0.1"}
    assert services["gpu"]["build"]["args"]["TAG"] == SERVER_IMAGE.split(":")[1] + "-gpu"


def test_kubernetes_probes_the_model_and_scrapes_the_metrics(configs):
    deployment, service, scaler = MANIFEST
    pod = deployment["spec"]["template"]
    [container], [model] = pod["spec"]["containers"], configs["models"].model_config_list.config
    assert container["readinessProbe"]["httpGet"]["path"] == f"/v1/models/{model.name}/metadata"
    scraped = pod["metadata"]["annotations"]["prometheus.io/path"]
    assert scraped == configs["monitoring"].prometheus_config.path
    assert (service["spec"]["type"], service["spec"]["selector"]) == (
        "ClusterIP",
        pod["metadata"]["labels"],
    )
    assert scaler["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert scaler["spec"]["metrics"][0]["resource"]["name"] in container["resources"]["requests"]
    startup = container["startupProbe"]
    allowed = startup["periodSeconds"] * startup["failureThreshold"]
    assert deployment["spec"]["progressDeadlineSeconds"] > allowed


def test_the_manifest_keeps_the_schema_of_kubernetes():
    schemas = pytest.importorskip("kubernetes_validate")
    for resource in MANIFEST:
        schemas.validate(resource, "1.34", strict=True)
    with pytest.raises(schemas.ValidationError, match="replica"):
        schemas.validate(MANIFEST[0] | {"replica": 2}, "1.34", strict=True)
