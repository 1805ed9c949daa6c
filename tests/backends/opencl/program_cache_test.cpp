#include "backends/opencl/program_cache.hpp"

#include "backends/opencl/conveyor.hpp"
#include "backends/opencl/query.hpp"
#include "io/file.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

namespace triroute::opencl {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

TEST_CASE("a cached program comes back whole or not at all") {
  const testing::TempDir folder;
  const ProgramCache cache(folder.path());
  cache.keep("key", {std::string("bin\0ary", 7), {{"add", {{"sum", "float*", AddressSpace::global, true}}}}});
  CHECK_FALSE(cache.find("other key"));
  const CachedProgram found = cache.find("key").value();
  CHECK(found.binary == std::string("bin\0ary", 7));
  CHECK(found.signatures.at("add").at(0).type == "float*");

  const std::string path = files_in(folder.path()).at(0);
  const std::string entry = read_text(path);
  for (std::size_t i = 0; i < entry.size(); ++i) {
    std::string flipped = entry;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, entry.substr(0, i)}) {
      replace_file(path, damaged);
      REQUIRE_FALSE(cache.find("key"));
    }
  }
  CHECK_NOTHROW(ProgramCache(path + "/below a file").keep("key", found));
}

TEST_CASE("a full cache drops what was used longest ago") {
  const testing::TempDir folder;
  const ProgramCache cache(folder.path(), 2500);
  const CachedProgram program{std::string(1000, 'x')};
  for (const char* key : {"used again", "not used again"}) cache.keep(key, program);
  for (const fs::path& path : files_in(folder.path()))
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  REQUIRE(cache.find("used again"));
  cache.keep("new", program);
  CHECK(cache.find("used again"));
  CHECK(cache.find("new"));
  CHECK_FALSE(cache.find("not used again"));
}

TEST_CASE("a unit builds from its cache, with signatures, until the source or the options change") {
  const testing::TempDir folder;
  const Unit unit(survey_drivers().handles.at(0), ProgramCache(folder / "cache"));
  const auto answer = [&](int in_source, int in_options) {
    const auto [program, signatures] =
        unit.build_with_signatures(fmt::format("kernel void say(global int* to) {{ *to = {} + MORE; }}", in_source),
                                   fmt::format("-DMORE={}", in_options));
    CHECK(signatures.at("say").at(0).name == "to");
    Conveyor conveyor(unit);
    GrowingBuffer to;
    cl::Kernel kernel(program, "say");
    kernel.setArg(0, conveyor.reserve(to, sizeof(cl_int)));
    conveyor.launch(kernel, 1, 1);
    const Bytes said = conveyor.download(to.buffer, 0, sizeof(cl_int));
    conveyor.finish();
    return std::pair(*reinterpret_cast<const cl_int*>(said.data()), !program.getInfo<CL_PROGRAM_SOURCE>().empty());
  };
  constexpr bool kFromSource = true;
  CHECK(answer(1, 10) == std::pair(11, kFromSource));
  if (unit.is_pocl()) CHECK(answer(1, 10) == std::pair(11, kFromSource));
  CHECK(answer(1, 10) == std::pair(11, !kFromSource));
  CHECK(answer(2, 10) == std::pair(12, kFromSource));
  CHECK(answer(2, 20) == std::pair(22, kFromSource));
}

TEST_CASE("a question to the compiler is asked once") {
  const testing::TempDir folder;
  const Unit unit(survey_drivers().handles.at(0), ProgramCache(folder / "cache"));
  int asked = 0;
  const auto ask = [&](const cl::Program& /*program*/) { return std::to_string(++asked); };
  CHECK(unit.answer_of("kernel void question() {}", "", ask) == "1");
  CHECK(unit.answer_of("kernel void question() {}", "", ask) == "1");
  CHECK(unit.answer_of("kernel void question() {}", "-DOTHER", ask) == "2");
}

}  // namespace
}  // namespace triroute::opencl
