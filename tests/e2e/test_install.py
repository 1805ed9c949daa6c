"""What is installed and packaged works away from the source and build trees. scripts/check-release goes further."""

import shutil
import subprocess

import pytest


def call(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def build(triroute):
    if not (triroute.binary.parent / "cmake_install.cmake").exists():
        pytest.skip("the binary is not in a build folder")
    return triroute.binary.parent


@pytest.mark.unsanitized
def test_an_installed_copy_works_after_being_moved(triroute, root, build, tmp_path):
    # Naming the one component keeps the list of a real installation, install_manifest.txt, as it is.
    call("cmake", "--install", build, "--component", "Unspecified", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "a prefix")
    call(root / "packaging/check-installed", prefix, cwd=tmp_path, env=triroute.env)
    for program in [prefix / "bin/triroute", *prefix.glob("libexec/triroute/triroute-*")]:
        libraries = call("ldd", program)
        assert not any(folder in libraries for folder in ("not found", f"{root}/", "site-packages")), libraries


@pytest.mark.full
@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is absent")
def test_the_package_names_what_is_linked_and_what_is_loaded(triroute, build, tmp_path):
    call("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("triroute_*.deb")
    assert triroute("--version").stdout == "triroute " + call("dpkg-deb", "--field", package, "Version")
    depends = call("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libdnnl", "libonnx", "libclblast1", "libopenblas0", "opencl-icd"))
    paths = call("dpkg-deb", "--contents", package).split()
    assert {"./usr/bin/triroute", "./usr/share/zsh/vendor-completions/_triroute"} <= set(paths)


def test_the_changelog_starts_with_this_version(triroute, root):
    headings = [line for line in (root / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")]
    assert headings[0].split()[1] == triroute("--version").stdout.split()[1]


def test_onednn_keeps_to_the_budget_of_cores(triroute):
    """It would not if it and triroute reached different OpenMP runtimes, as Clang's libomp beside libgomp allows."""
    matrix = {"random": {"shape": [512, 512]}}
    job = {"id": "product", "kind": "matmul", "operands": {"a": matrix, "b": matrix}, "devices": "cpu/onednn"}
    run = triroute.run([job], "--cores", 1, env={"ONEDNN_VERBOSE": "1", "OMP_NUM_THREADS": "4"}).expect(0)
    assert "runtime:OpenMP,nthr:1\n" in run.stdout
