#include "backends/opencl/program_cache.hpp"

#include "backends/opencl/conveyor.hpp"
#include "backends/opencl/includes.hpp"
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

TEST_CASE("the digest of includes follows every file that could be included") {
  const testing::TempDir folder;
  replace_file(folder / "my headers/outer.h", "# include <deep/inner.h>\n#include \"outer.h\"\n");
  replace_file(folder / "my headers/deep/inner.h", "#include \"beside.h\"\n");
  const std::string options = fmt::format(R"(-DN=1 -I "{}" -I{})", folder / "my headers", folder / "later");
  const auto digest = [&] { return digest_of_includes("#include \"outer.h\"\n", options).value(); };
  std::string before = digest();
  CHECK(digest() == before);
  for (const char* name : {"my headers/deep/beside.h", "my headers/deep/inner.h", "later/outer.h"}) {
    replace_file(folder / name, "// changed\n");
    CHECK(digest() != before);
    before = digest();
  }
  CHECK(digest_of_includes("// includes nothing\nkernel void f() {}", options) == "");
  CHECK_FALSE(digest_of_includes("#include NAME\n", options));
  CHECK_FALSE(digest_of_includes("", "-include prefix.h"));
}

TEST_CASE("a unit builds from its cache, with signatures, until an included file changes") {
  const testing::TempDir folder;
  const Unit unit(survey_drivers().handles.at(0), ProgramCache(folder / "cache"));
  const auto answer = [&] {
    const auto [program, signatures] = unit.build_with_signatures(
        "#include \"answer.h\"\nkernel void say(global int* to) { *to = ANSWER; }", "-I" + folder.path().string());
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
  replace_file(folder / "answer.h", "#define ANSWER 1");
  CHECK(answer() == std::pair(1, kFromSource));
  CHECK(answer() == std::pair(1, !kFromSource));
  replace_file(folder / "answer.h", "#define ANSWER 2");
  CHECK(answer() == std::pair(2, kFromSource));
}

}  // namespace
}  // namespace triroute::opencl
