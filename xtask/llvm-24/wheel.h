// Calls LLVM 24, as Triton's wheel holds it.
//
// The wheel has no headers and exports few symbols, but its libraries keep their symbol tables. So a function is
// found by the start of its mangled name, and the few layouts that we need are declared beside their use. They
// hold for the one wheel that xtask/src/llvm24.rs pins. TRITON is the folder that it is unpacked in.

#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <iostream>
#include <link.h>
#include <map>
#include <sstream>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

[[noreturn]] inline void fail(const std::string &message) {
  std::cerr << "error: " << message << '\n';
  _exit(1);
}

class Library {
  char *base;
  const Elf64_Sym *first = nullptr, *last = nullptr;
  const char *names = nullptr;
  mutable std::map<std::string, const Elf64_Sym *> known;

public:
  explicit Library(const char *path) {
    void *handle = dlopen(path, RTLD_LAZY);
    if (!handle)
      fail(dlerror());
    link_map *map;
    dlinfo(handle, RTLD_DI_LINKMAP, &map);
    base = reinterpret_cast<char *>(map->l_addr);
    int file = open(path, O_RDONLY);
    auto *bytes = static_cast<char *>(mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0));
    auto *header = reinterpret_cast<Elf64_Ehdr *>(bytes);
    auto *sections = reinterpret_cast<Elf64_Shdr *>(bytes + header->e_shoff);
    for (auto *section = sections; section != sections + header->e_shnum; ++section)
      if (section->sh_type == SHT_SYMTAB) {
        first = reinterpret_cast<Elf64_Sym *>(bytes + section->sh_offset);
        last = first + section->sh_size / sizeof *first;
        names = bytes + sections[section->sh_link].sh_offset;
      }
  }

  // The symbol with this name or, failing that, the first whose name starts so.
  template <class T = void> T *find(const char *start) const {
    const Elf64_Sym *&found = known[start];
    size_t length = strlen(start);
    for (auto *symbol = found ? last : first; symbol != last; ++symbol) {
      const char *name = names + symbol->st_name;
      if (symbol->st_value && !strncmp(name, start, length) && (!found || !name[length]))
        found = symbol;
    }
    if (!found)
      fail(std::string("LLVM 24 has no symbol ") + start);
    return reinterpret_cast<T *>(base + found->st_value);
  }

  // Pass a pointer for `this`, for a reference, and first of all for a result that is returned in memory.
  template <class Result = void *, class... Arguments> Result call(const char *start, Arguments... arguments) const {
    return find<Result(Arguments...)>(start)(arguments...);
  }

  // Runs a constructor, in zeroed memory that is large enough for any class.
  template <class... Arguments> void *construct(const char *start, Arguments... arguments) const {
    void *object = calloc(1, 1 << 16);
    call<void>(start, object, arguments...);
    return object;
  }
};

// The back end and the assembler that Triton compiles with.
inline const Library &backEnd() {
  static Library library(TRITON "/backends/amd/lib/libtriton_amd_codegen.so");
  return library;
}

// The member at this offset of an object whose class we do not declare.
template <class T> T &member(const void *object, size_t offset) {
  return *reinterpret_cast<T *>(static_cast<char *>(const_cast<void *>(object)) + offset);
}

struct StringRef {
  const char *data;
  size_t size;

  StringRef(const char *text = "") : data(text), size(strlen(text)) {}
  StringRef(const std::string &text) : data(text.data()), size(text.size()) {}
};

// A `raw_string_ostream`.
struct StringStream {
  void *vtable;
  char unbuffered[40] = {};
  std::string *destination = &text;
  std::string text;

  explicit StringStream(const Library &library) : vtable(library.find<void *>("_ZTVN4llvm18raw_string_ostreamE") + 2) {}
};

// The text must outlive the `MemoryBuffer`.
inline void *memoryBuffer(const Library &library, StringRef text) {
  void *buffer;
  library.call("_ZN4llvm12MemoryBuffer12getMemBufferENS_9StringRefES1_b", &buffer, text, StringRef("<stdin>"), true);
  return buffer;
}

inline std::string standardInput() {
  std::ios::sync_with_stdio(false);
  std::ostringstream text;
  text << std::cin.rdbuf();
  return text.str();
}
