import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = """cli web_page captioner detection explanation export request reports evaluation
    finetuning training viewer
    grounded_writer writer seeded_draws preset preset_config metrics data drawing detector encoders
    decoding models text caption settings files tensor errors""".split()


def test_imports_point_down_the_layers():
    checked = 0
    for path in ROOT.glob("keras_stylecap/**/[!_]*.py"):
        layer = Path(path.relative_to(ROOT).parts[1]).stem
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("keras_stylecap."):
                assert LAYERS.index(node.module.split(".")[1]) >= LAYERS.index(layer), path
                checked += 1
    assert checked > 50


def test_the_wheel_holds_the_preset_and_the_word_lists(tmp_path):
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
    for preset in ("senti_attend", "style_seqcvae", "style_seqcvae_grounded"):
        assert f"keras_stylecap/presets/{preset}/weights.safetensors" in expected
        assert sum(f.stat().st_size for f in ROOT.glob(f"keras_stylecap/presets/{preset}/*")) < 25e6
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())
