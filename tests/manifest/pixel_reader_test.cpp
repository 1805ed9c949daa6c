#include "manifest/pixel_reader.hpp"

#include "support/catch.hpp"

namespace triroute {
namespace {

PixelWork read_ops(const std::string& ops, const std::string& other_keys = "") {
  const Document document = Document::parse("{" + other_keys + R"("ops": [)" + ops + "]}", "m.json", "/");
  return read_pixel_work(Node(document));
}

}  // namespace

TEST_CASE("pixel keywords ignore case, and numbers may be strings") {
  const PixelWork work = read_ops(
      R"({"op": "Resize", "width": "64", "height": 32, "fit": "PAD", "anchor": "Top-Left", "fill": 114},
         {"op": "rotate", "degrees": -90}, {"op": "flip", "axis": 0})",
      R"("color": "RGBA", "decode": "fast", "quality": 70,)");
  CHECK((work.channels == 4 && work.fast_decode && work.jpeg_quality == 70));
  CHECK(operation_names(work) == std::vector<std::string>{"resize", "rotate", "flip"});
  const auto& resize = std::get<ResizeOp>(work.ops[0]);
  CHECK((resize.width == 64 && resize.pad && resize.anchor == Anchor::top_left));
  CHECK(resize.fill == std::array<std::uint8_t, 4>{114, 114, 114, 255});
  CHECK(std::get<RotateOp>(work.ops[1]).quarter_turns == 3);
  CHECK((std::get<FlipOp>(work.ops[2]).vertical && !std::get<FlipOp>(work.ops[2]).horizontal));
}

TEST_CASE("a bad pixel op is told its place, the cause and the fix") {
  const std::vector<std::array<std::string, 3>> cases{
      {R"({"op": "resise"})", "ops[0].op", R"(did you mean "resize")"},
      {R"("gray")", "ops[0]", R"(write {"op": "gray"})"},
      {R"({"op": "blur", "sigam": 1})", "ops[0].sigam", R"(did you mean "sigma")"},
      {R"({"op": "blur"})", "ops[0]", R"(give a "sigma")"},
      {R"({"op": "blur", "size": 4})", "ops[0].size", "use 3 or 5"},
      {R"({"op": "resize"})", "ops[0]", "short_side"},
      {R"({"op": "resize", "width": 5, "short_side": 5})", "ops[0]", "alone"},
      {R"({"op": "resize", "width": 0})", "ops[0].width", "least allowed is 1"},
      {R"({"op": "resize", "width": 99999, "height": 99999})", "ops[0]", "500 megapixels"},
      {R"({"op": "resize", "width": 5, "fit": "pad"})", "ops[0].fit", "give both"},
      {R"({"op": "resize", "width": 5, "fill": 0})", "ops[0].fill", R"(add "fit": "pad")"},
      {R"({"op": "crop", "width": 5})", "ops[0]", R"("height" is missing)"},
      {R"({"op": "rotate", "degrees": 45})", "ops[0].degrees", "multiple of 90"},
      {R"({"op": "gamma", "value": 0})", "ops[0].value", "above 0"},
      {R"({"op": "convolve", "kernel": [1, 2, 1]})", "ops[0].kernel[0]", "list of rows"},
      {R"({"op": "convolve", "kernel": [[1, 2], [1]]})", "ops[0].kernel[1]", "the first has 2"},
      {R"({"op": "tensor", "std": [1, 0, 1]})", "ops[0].std[1]", "divided by 0"},
      {R"({"op": "gray"}, {"op": "tensor", "mean": [1, 2, 3]})", "ops[1].mean", "1 channel here"},
      {R"({"op": "tensor"}, {"op": "gray"})", "ops[0]", "move it to the end"},
  };
  for (const auto& [ops, place, advice] : cases) {
    CHECK_THROWS_WITH(read_ops(ops), mentions("m.json: " + place + ":") && mentions(advice));
  }
}

}  // namespace triroute
