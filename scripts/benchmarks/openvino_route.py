"""The route cpu/openvino against OpenVINO called directly. Both load the model each time."""

from benchmarks import zoo
from benchmarks.harness import BINARY, CORES, Bench, Row
from benchmarks.models import noise, race, with_openvino

PEER = {"OpenVINO": with_openvino}
TARGET = 0.95


def run(bench: Bench) -> None:
    if not BINARY.with_name("triroute-openvino").exists():
        bench.add(Row("cpu/openvino", verdict="skipped: run scripts/build-worker openvino"))
        return
    work = "ResNet-8 on cpu/openvino"
    if model := bench.public_data(work, "models/resnet8-cifar10/model.onnx"):
        race(bench, work, model, [255 * noise(10_000, 32, 32, 3)[0]], PEER, TARGET, devices="cpu/openvino")
    model, images = zoo.seeded("resnet50", bench.scratch), noise(100 * CORES, 3, 224, 224)
    race(bench, "ResNet-50 on cpu/openvino", model, images, PEER, TARGET, devices="cpu/openvino")
