import ast
import os
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

from keras_stylecap.core.hub import download
from keras_stylecap.vision.encoder_spec import SIGLIP2, SIGLIP2_REVISION

ROOT = Path(__file__).parents[1]
LAYERS = """cli beam api serving training evaluation data presets generation vision models text
    tracing graph_ops core""".split()
PRESETS = ("senti_attend", "style_seqcvae", "style_seqcvae_grounded")
CAPTION_WITH_EACH = """
import sys
import keras_stylecap

def refuse_network(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event

sys.addaudithook(refuse_network)
print(keras_stylecap.__file__)
for preset in sys.argv[2:]:
    print(keras_stylecap.Captioner.from_preset(preset).generate(sys.argv[1], seed=0)[0].text)
"""


def imports():
    """The package's modules that each of them imports, inside functions too."""
    paths = ROOT.glob("keras_stylecap/**/[!_]*.py")
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}
    found = {module: set() for module in modules}
    for module, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                found[module] |= {node.module, *(f"{node.module}.{x.name}" for x in node.names)}
            elif isinstance(node, ast.Import):
                found[module] |= {x.name for x in node.names}
    return {module: own & set(modules) for module, own in found.items()}


def test_imports_point_down_the_layers():
    pairs = [(module, other) for module, own in imports().items() for other in own]
    assert len(pairs) > 50
    for pair in pairs:
        upper, lower = (LAYERS.index(name.split(".")[1]) for name in pair)
        assert upper <= lower, pair


def test_there_is_no_import_circle():
    TopologicalSorter(imports()).prepare()  # Raises a `CycleError` that names the modules.


def test_few_modules_lie_outside_the_layers():
    assert len(list(ROOT.glob("keras_stylecap/*.py"))) <= 6


def test_the_wheel_is_whole_and_captions_offline_with_each_preset(tmp_path, temple):
    shutil.copytree(ROOT / "keras_stylecap", tmp_path / "keras_stylecap")
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "."]
    subprocess.run(command, cwd=tmp_path, check=True)
    [wheel] = tmp_path.glob("*.whl")
    expected = {
        path.relative_to(ROOT).as_posix()
        for path in ROOT.glob("keras_stylecap/**/*.*")
        if path.suffix != ".pyc"
    }
    for preset in PRESETS:
        assert f"keras_stylecap/presets/{preset}/weights.safetensors" in expected
        assert sum(f.stat().st_size for f in ROOT.glob(f"keras_stylecap/presets/{preset}/*")) < 30e6
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())

    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel]
    subprocess.run(install, check=True)
    download(SIGLIP2, "model.safetensors", SIGLIP2_REVISION)
    command = [sys.executable, "-c", CAPTION_WITH_EACH, temple, *PRESETS]
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = subprocess.check_output(command, cwd=site / "bin", env=environment, text=True)
    origin, *captions = output.splitlines()
    assert Path(origin).is_relative_to(site)
    assert [len(caption.split()) > 3 for caption in captions] == [True] * 3
