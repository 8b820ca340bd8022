// Reports what the MC layer of LLVM 24 knows about AMDGPU. It decides nothing: the Rust side does.
//
//   oracle processors              every feature, then each processor with its own
//   oracle opcodes CPU FEATURES    each encodable opcode: how it prints, and its descriptor
//   oracle parse CPU FEATURES      for each line of stdin, its operands with aliases resolved
//   oracle assemble CPU FEATURES   for each line of stdin, the opcode and text, or the error
//
// Fields are separated by tabs. `assemble` runs the parser that llvm-mc runs, without the cost of
// rendering its errors.

#include "mc.h"
#include <set>

struct MCOperandInfo {
  int16_t registerClass;
  uint8_t flags, type;
  uint16_t constraints;

  bool followsHwMode() const { return flags & 1; }
  int tiedTo() const { return constraints & 1 ? constraints >> 4 & 15 : -1; }
};

// The table has the last opcode first. The implicit registers and the operands follow opcode 0.
struct MCInstrDesc {
  uint32_t opcode;
  uint16_t operandCount;
  uint8_t results, size;
  uint16_t schedClass;
  uint8_t implicitUses, implicitDefs;
  uint16_t operandsAt, implicitAt;
  uint64_t flags, targetFlags;

  bool isPseudo() const { return flags >> 3 & 1; }
  const uint16_t *implicit() const { return reinterpret_cast<const uint16_t *>(this + opcode + 1) + implicitAt; }
  const MCOperandInfo *operands() const {
    return reinterpret_cast<const MCOperandInfo *>(this + opcode + 1) + operandsAt;
  }
};

// A `SubtargetFeatureKV` or a `SubtargetSubTypeKV` starts with the offset of its name from itself.
static const char *keyOf(const void *entry) { return &member<char>(entry, member<uint16_t>(entry, 0)); }

static void processors(Machine &machine) {
  auto &llvm = backEnd();
  for (size_t index = 0; index < member<size_t>(machine.subtarget, 0x98); ++index)
    std::cout << keyOf(member<char *>(machine.subtarget, 0x90) + 64 * index) << '\t';
  std::cout << '\n';
  StringRef room[256];
  SmallVector<StringRef> names{room, 0, 256};
  llvm.call("_ZN4llvm6AMDGPU23fillValidArchListAMDGCN", &names, 0);
  for (auto *name = names.data; name != names.data + names.size; ++name) {
    std::string processor(name->data, name->size);
    std::cout << processor;
    std::vector<void *> features;
    llvm.call("_ZNK4llvm15MCSubtargetInfo27getEnabledProcessorFeatures", &features, machine.subtargetFor(processor, ""));
    for (void *feature : features)
      std::cout << '\t' << keyOf(feature);
    std::cout << '\n';
  }
}

// A register class: its width and files (`2,av`), and a member for each number.
struct RegisterClass {
  std::string summary;
  std::map<unsigned, unsigned> numbered;
  unsigned first;

  RegisterClass(Machine &machine, int id) {
    static auto *classes = backEnd().find<char>("_ZN4llvm28AMDGPUMCRegisterClassStorageE");
    char *description = classes + 64 * id;
    auto *members = &member<uint16_t>(description, member<uint32_t>(description, 0));
    first = members[0];
    std::set<char> files;
    unsigned width = 0;
    for (const char *file : {"SGPR", "AGPR", "VGPR"})
      for (auto *at = members; at != members + member<uint16_t>(description, 16); ++at) {
        std::string name = machine.registerName(*at);
        if (name.rfind(file, 0) != 0 || !isdigit(name[4]))
          continue;
        // The class of an image's descriptor has narrower members too, which the assembler refuses.
        if (std::count(name.begin(), name.end(), 'G') < width)
          continue;
        numbered[atoi(&name[4])] = *at;
        width = std::count(name.begin(), name.end(), 'G');
        files.insert(file[0] == 'V' && name.size() > 9 && name.substr(name.size() - 2) == "16" && width == 1
                         ? 'h'
                         : tolower(file[0]));
      }
    summary = std::to_string(width) + "," + std::string(files.begin(), files.end());
  }
};

struct MCSchedClassDesc {
  uint32_t name;
  uint16_t microOps : 13, groups : 3;
  uint16_t readAdvanceAt, resourcesAt, latenciesAt, readAdvances;
  uint8_t resources, latencies;

  bool isValid() const { return microOps != 0x1fff; }
  bool isVariant() const { return microOps == 0x1ffe; }
};

// The cycles for which an instruction holds its busiest unit, then those until its result is ready.
static std::string schedule(Machine &machine, const MCInst &inst, unsigned index) {
  static auto *resolve = backEnd().find<unsigned(void *, unsigned, const MCInst *, void *, unsigned)>(
      "_ZNK4llvm24AMDGPUGenMCSubtargetInfo24resolveVariantSchedClass");
  static auto *latency = backEnd().find<int(void *, void *, unsigned)>(
      "_ZNK4llvm12MCSchedModel19computeInstrLatencyERKNS_15MCSubtargetInfoEj");
  void *model = member<void *>(machine.subtarget, 0xe0);
  auto *classes = member<MCSchedClassDesc *>(model, 0x28);
  while (index && classes[index].isVariant())
    index = resolve(machine.subtarget, index, &inst, machine.instructions, member<unsigned>(model, 0x1c));
  if (!classes[index].isValid())
    return "0\t0";
  struct Use {
    uint16_t resource, releaseAt, acquireAt;
  } *uses = member<Use *>(machine.subtarget, 0xc8) + classes[index].resourcesAt;
  unsigned most = 0;
  for (auto *use = uses; use != uses + classes[index].resources; ++use)
    most = std::max<unsigned>(most, use->releaseAt);
  return std::to_string(most) + "\t" + std::to_string(latency(model, machine.subtarget, index));
}

// Operand N gets register 4N, so the printed text shows where each operand went.
static void opcodes(Machine &machine) {
  std::map<int, RegisterClass> classes;
  auto mode = backEnd().call<unsigned>("_ZNK4llvm24AMDGPUGenMCSubtargetInfo9getHwModeE", machine.subtarget, 2);
  auto *byMode = member<int16_t *>(machine.instructions, 0x30) + mode * member<int16_t>(machine.instructions, 0x38);
  for (unsigned opcode = 0; opcode < member<unsigned>(machine.instructions, 0x28); ++opcode) {
    auto &description = *(member<MCInstrDesc *>(machine.instructions, 0) - opcode);
    const char *name = machine.opcodeName(opcode);
    // Images with scattered addresses differ from the others only in that.
    if (description.isPseudo() || description.size == 0 || strstr(name, "_nsa_"))
      continue;
    std::vector<MCOperand> values;
    std::string operands;
    for (unsigned index = 0; index < description.operandCount; ++index) {
      auto &operand = description.operands()[index];
      int id = operand.followsHwMode() ? byMode[operand.registerClass] : operand.registerClass;
      operands += std::to_string(operand.type) + "," + std::to_string(operand.tiedTo());
      if (id < 0) {
        values.push_back({MCOperand::Immediate, 0});
        operands += ",0,";
      } else {
        auto &known = classes.try_emplace(id, machine, id).first->second;
        auto found = known.numbered.find(4 * index);
        values.push_back({MCOperand::Register, found != known.numbered.end() ? found->second : known.first});
        operands += "," + known.summary;
      }
      operands += operand.followsHwMode() ? ",mode " : ", ";
    }
    MCInst inst{opcode, 0, nullptr, {values.data(), description.operandCount, description.operandCount}};
    std::string text;
    // The printer asserts on some opcodes of another generation.
    if (!survives([&] { text = machine.print(inst); }))
      continue;
    std::cout << text << '\t' << name << '\t' << +description.size << '\t' << description.targetFlags << '\t'
              << +description.results << '\t' << schedule(machine, inst, description.schedClass);
    auto *implicit = description.implicit();
    for (unsigned count : {description.implicitUses, description.implicitDefs}) {
      std::cout << '\t';
      while (count--)
        std::cout << machine.registerName(*implicit++) << ' ';
    }
    std::cout << '\t' << operands << '\n';
  }
}

static void assemble(Machine &machine, bool onlyParse) {
  std::string input = standardInput();
  std::vector<std::string> answers(std::count(input.begin(), input.end(), '\n'));
  auto record = [&](size_t line, const MCInst &inst) {
    if (answers[line].empty())
      answers[line] = machine.opcodeName(inst.opcode) + ("\t" + machine.print(inst));
  };
  auto complain = [&](size_t line, const SMDiagnostic &diagnostic) {
    auto &answer = answers[line];
    // Some errors come after their instruction has been emitted.
    if (answer.empty() || (answer[0] != '\t' && diagnostic.kind == SMDiagnostic::Error))
      answer = "\t" + diagnostic.message;
  };
  machine.parse(input, record, complain, onlyParse);
  for (auto &answer : answers)
    std::cout << answer << '\n';
}

int main(int count, char **arguments) {
  std::ios::sync_with_stdio(false);
  std::string command = count > 1 ? arguments[1] : "";
  Machine machine("amdgcn-amd-amdhsa", count > 2 ? arguments[2] : "gfx900", count > 3 ? arguments[3] : "");
  if (command == "processors")
    processors(machine);
  else if (command == "opcodes")
    opcodes(machine);
  else if (command == "assemble" || command == "parse")
    assemble(machine, command == "parse");
  else
    return 2;
}
