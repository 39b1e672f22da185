"""What an export and its callers agree on, known without importing TensorFlow."""

from keras_stylecap.generation.search_settings import StyleOptions
from keras_stylecap.presets.config import PresetConfig
from keras_stylecap.presets.request import Request

DEFAULT, SAMPLE, CONSTRAINED, DETECT = "serving_default", "sample", "constrained", "detect"
SUBJECT, STYLES = "subject", "styles"
# Each is [batch]. `seed` is int64, and the others are strings.
INPUTS = {
    DEFAULT: ("image_bytes", "style"),
    STYLES: ("image_bytes", "styles"),
    SAMPLE: ("image_bytes", "style", "seed"),
    CONSTRAINED: ("image_bytes", "style", "include", "avoid"),
    SUBJECT: ("image_bytes", "style", "subject"),
    DETECT: ("image_bytes",),
}
SERVER_IMAGE, XLA_FLAG = "tensorflow/serving:2.20.0", "--xla_cpu_compilation_enabled=true"
SESSION_FILE = "assets.extra/session.config"  # In a version, for the server's flag.
MAX_ROWS = 8  # Of a request: `max_batch_size` in serving/batching.config.
MAX_SIDE = 65_535
MAX_TEXT_BYTES = 2_000

# How the errors begin that are about the photo. All others are about the rest of the row.
UNREADABLE, NO_CAPTION = "Cannot read the photo", "Found no caption"


def style_options(config: PresetConfig, signature: str, n: int) -> list[StyleOptions]:
    """How a signature writes each style."""
    chosen: list[StyleOptions] = []
    for style in config.styles:
        draws_latents = config.has_latent and config.search_for(style).diversity
        methods = {
            CONSTRAINED: "beam",
            SUBJECT: "beam",
            SAMPLE: None if draws_latents else "sample",
        }
        chosen += Request.of(config, style, n, method=methods.get(signature)).styles.values()
    return chosen


def signatures_of(config: PresetConfig) -> list[str]:
    lacks = {SUBJECT: not config.has_concepts, DETECT: not config.has_detector}
    return [name for name in INPUTS if not lacks.get(name)]


def check_exportable(config: PresetConfig, n: int) -> None:
    config.check_reads_photos()
    style_options(config, SAMPLE, n)
