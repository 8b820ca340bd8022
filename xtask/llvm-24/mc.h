// The MC layer of LLVM 24 for one processor: its tables, its printer and its assembler's parser.

#pragma once

#include "wheel.h"
#include <algorithm>
#include <csetjmp>
#include <functional>
#include <vector>

struct MCOperand {
  enum : uint8_t { Register = 1, Immediate = 2 } kind;
  int64_t value;
};

template <class T> struct SmallVector {
  T *data;
  std::conditional_t<sizeof(T) < 4, uint64_t, uint32_t> size, capacity;
};

struct MCInst {
  uint32_t opcode, flags;
  const char *location;
  SmallVector<MCOperand> operands;
};

struct SMDiagnostic {
  void *sourceManager;
  const char *location;
  std::string file;
  int line, column;
  enum { Error, Warning } kind;
  std::string message;
};

// This build of LLVM has assertions, and fails some on an operand that makes no sense.
inline std::jmp_buf *onAssertion;
extern "C" void __assert_fail(const char *claim, const char *, unsigned, const char *function) noexcept {
  if (onAssertion)
    longjmp(*onAssertion, 1);
  fail(std::string(function) + " asserts " + claim);
}

extern "C" void abort() noexcept {
  if (onAssertion)
    longjmp(*onAssertion, 1);
  _exit(1);
}

// Whether the work ends with no assertion failed.
template <class Work> bool survives(Work work) {
  std::jmp_buf here;
  bool failed = setjmp(here);
  if (!failed) {
    onAssertion = &here;
    work();
  }
  onAssertion = nullptr;
  return !failed;
}

class Machine {
  const Library &llvm = backEnd();
  void *triple, *registers, *syntax, *printer;
  StringStream stream{llvm};

public:
  void *instructions, *subtarget;

  Machine(const std::string &tripleName, const std::string &processor, const std::string &features) {
    triple = llvm.construct("_ZN4llvm6TripleC2EPKc", tripleName.c_str());
    registers = llvm.call("_ZL26createAMDGPUMCRegisterInfo", triple);
    syntax = llvm.construct("_ZN4llvm15AMDGPUMCAsmInfoC2", triple, llvm.construct("_ZN4llvm15MCTargetOptionsC2Ev"));
    instructions = llvm.call("_ZL23createAMDGPUMCInstrInfo");
    subtarget = subtargetFor(processor, features);
    printer = llvm.call("_ZL25createAMDGPUMCInstPrinter", triple, 0, syntax, instructions, registers);
  }

  void *subtargetFor(const std::string &processor, const std::string &features) {
    static auto *create = llvm.find<void *(void *, StringRef, StringRef)>("_ZL27createAMDGPUMCSubtargetInfo");
    return create(triple, processor, features);
  }

  const char *opcodeName(unsigned opcode) {
    return member<char *>(instructions, 0x10) + member<uint32_t *>(instructions, 0x8)[opcode];
  }

  const char *registerName(unsigned number) {
    static auto *names = llvm.find<char>("_ZN4llvm16AMDGPURegStringsE");
    static auto *descriptions = llvm.find("_ZN4llvm13AMDGPURegDescE");
    return names + member<uint32_t>(descriptions, 24 * number);
  }

  std::string print(const MCInst &inst) {
    static auto *printInst = llvm.find<void(void *, const MCInst *, uint64_t, StringRef, void *, StringStream *)>(
        "_ZN4llvm17AMDGPUInstPrinter9printInstE");
    stream.text.clear();
    printInst(printer, &inst, 0, "", subtarget, &stream);
    size_t start = stream.text.find_first_not_of(" \t"), end = stream.text.find_last_not_of(" \t");
    return start == std::string::npos ? "" : stream.text.substr(start, end + 1 - start);
  }

  // Only while `parse` runs.
  std::string encode(const MCInst &inst) {
    static void *emitter = llvm.call("_ZN4llvm25createAMDGPUMCCodeEmitter", instructions, context);
    static auto *encodeInstruction = llvm.find<void(void *, const MCInst *, void *, void *, void *)>(
        "_ZNK12_GLOBAL__N_119AMDGPUMCCodeEmitter17encodeInstruction");
    char byteRoom[64];
    uint64_t fixupRoom[128];
    SmallVector<char> bytes{byteRoom, 0, sizeof byteRoom};
    SmallVector<uint64_t> fixups{fixupRoom, 0, 8};
    encodeInstruction(emitter, &inst, &bytes, &fixups, subtarget);
    return {bytes.data, bytes.size};
  }

  // Runs the parser that llvm-mc runs. Lines count from 0. With `showOperands`, a note has each line's operands.
  // A failed assertion is an error on the line after the last that was answered, and the parser starts anew.
  void parse(const std::string &text, std::function<void(size_t line, const MCInst &)> onInstruction,
             std::function<void(size_t line, const SMDiagnostic &)> onDiagnostic, bool showOperands = false) {
    std::vector<const char *> starts{text.data()};
    for (const char &c : text)
      if (c == '\n')
        starts.push_back(&c + 1);
    size_t next = 0;
    auto answer = [&](auto &handler, auto &subject) {
      size_t line = std::upper_bound(starts.begin(), starts.end(), subject.location) - starts.begin();
      line = std::clamp<size_t>(line, 1, starts.size() - 1);
      handler(line - 1, subject);
      next = line;
    };
    auto parseTheRest = [&] {
      run(starts[next], [&](auto &inst) { answer(onInstruction, inst); },
          [&](auto &diagnostic) { answer(onDiagnostic, diagnostic); }, showOperands);
    };
    while (next + 1 < starts.size() && !survives(parseTheRest))
      onDiagnostic(next++, {nullptr, nullptr, "", 0, 0, SMDiagnostic::Error, "LLVM fails an assertion"});
  }

private:
  void *context = nullptr;

  void run(StringRef text, std::function<void(const MCInst &)> onInstruction,
           std::function<void(const SMDiagnostic &)> onDiagnostic, bool showOperands) {
    void *sources = llvm.construct("_ZN4llvm9SourceMgrC2Ev");
    struct SourceBuffer {
      void *buffer, *lineCache, *includedAt;
    };
    member<std::vector<SourceBuffer>>(sources, 0).push_back({memoryBuffer(llvm, text), nullptr, nullptr});
    member<void (*)(const SMDiagnostic &, decltype(onDiagnostic) *)>(sources, 0x30) =
        [](const SMDiagnostic &diagnostic, decltype(onDiagnostic) *handler) { (*handler)(diagnostic); };
    member<void *>(sources, 0x38) = &onDiagnostic;

    context = llvm.construct("_ZN4llvm9MCContextC2", triple, syntax, registers, subtarget, sources, true, StringRef());
    void *objectInfo = calloc(1, 1 << 12);
    member<void *>(objectInfo, 0) = llvm.find<void *>("_ZTVN4llvm16MCObjectFileInfoE") + 2;
    llvm.call("_ZN4llvm16MCObjectFileInfo20initMCObjectFileInfo", objectInfo, context, false, false);
    member<void *>(context, 0xa8) = objectInfo;

    // A null streamer, with our own `emitInstruction` in a copy of its vtable.
    static std::function<void(const MCInst &)> emit;
    emit = onInstruction;
    void *streamer = llvm.call("_ZN4llvm18createNullStreamer", context);
    void **inherited = member<void **>(streamer, 0);
    std::vector<void *> vtable(inherited - 2, inherited + 256);
    *std::find(vtable.begin(), vtable.end(), llvm.find("_ZN4llvm10MCStreamer15emitInstructionE")) =
        reinterpret_cast<void *>(+[](void *, const MCInst &inst) { emit(inst); });
    member<void **>(streamer, 0) = &vtable[2];
    llvm.call("_ZL30createAMDGPUNullTargetStreamer", streamer);

    void *parser = llvm.call("_ZN4llvm17createMCAsmParser", sources, context, streamer, syntax, 0);
    void *targetParser = llvm.call("_ZN4llvm19RegisterMCAsmParserIN12_GLOBAL__N_115AMDGPUAsmParserEE9Allocator",
                                   subtarget, parser, instructions);
    llvm.call("_ZN4llvm11MCAsmParser15setTargetParser", parser, targetParser);
    member<bool>(parser, 0xf1) = showOperands;
    llvm.call("_ZN12_GLOBAL__N_19AsmParser3RunEbb", parser, false, true);
  }
};
