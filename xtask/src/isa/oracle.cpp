// Reports what LLVM's MC layer knows about AMDGPU. It decides nothing: the Rust side does.
//
//   oracle processors              every feature, then each processor with its own
//   oracle opcodes CPU FEATURES    each encodable opcode: how it prints, and its descriptor
//   oracle parse CPU FEATURES      for each line of stdin, its operands with aliases resolved
//   oracle assemble CPU FEATURES   for each line of stdin, the opcode and text, or the error
//
// Fields are separated by tabs. `assemble` runs the parser that llvm-mc runs, without the cost of
// rendering its errors.

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include <map>
#include <set>

using namespace llvm;

struct Machine {
  Triple triple{"amdgcn-amd-amdhsa"};
  MCTargetOptions options;
  const Target *target;
  MCRegisterInfo *registers;
  MCAsmInfo *syntax;
  MCInstrInfo *instructions;
  MCSubtargetInfo *subtarget;
  MCInstPrinter *printer;

  Machine(StringRef cpu, StringRef features) {
    std::string error;
    target = TargetRegistry::lookupTarget(triple, error);
    registers = target->createMCRegInfo(triple);
    syntax = target->createMCAsmInfo(*registers, triple, options);
    instructions = target->createMCInstrInfo();
    subtarget = target->createMCSubtargetInfo(triple, cpu, features);
    printer = target->createMCInstPrinter(triple, 0, *syntax, *instructions, *registers);
  }

  std::string print(const MCInst &inst) {
    std::string text;
    raw_string_ostream stream(text);
    printer->printInst(&inst, 0, "", *subtarget, stream);
    return StringRef(text).trim().str();
  }
};

static void processors(Machine &machine) {
  for (auto &feature : machine.subtarget->getAllProcessorFeatures())
    outs() << feature.Key << '\t';
  outs() << '\n';
  for (auto &processor : machine.subtarget->getAllProcessorDescriptions()) {
    outs() << processor.Key;
    auto *subtarget = machine.target->createMCSubtargetInfo(machine.triple, processor.Key, "");
    for (auto &feature : subtarget->getEnabledProcessorFeatures())
      outs() << '\t' << feature.Key;
    outs() << '\n';
  }
}

// A register class: its width and files (`2av`), and a member for each number.
struct RegisterClass {
  std::string summary;
  std::map<unsigned, MCRegister> numbered;

  RegisterClass(const MCRegisterClass &members, const MCRegisterInfo &registers) {
    std::set<char> files;
    unsigned width = 0;
    for (StringRef file : {"SGPR", "AGPR", "VGPR"})
      for (MCPhysReg member : members) {
        StringRef name = registers.getName(member), rest = name;
        unsigned number;
        if (rest.consume_front(file) && !rest.consumeInteger(10, number)) {
          numbered[number] = member;
          width = name.count("GPR");
          files.insert(file == "VGPR" && rest.ends_with("16") ? 'h' : toLower(file[0]));
        }
      }
    summary = std::to_string(width) + "," + std::string(files.begin(), files.end());
  }
};

// The cycles for which an instruction holds its busiest unit, then those until its result is ready.
static std::string schedule(Machine &machine, const MCInst &inst) {
  auto &model = machine.subtarget->getSchedModel();
  unsigned index = machine.instructions->get(inst.getOpcode()).getSchedClass(), most = 0;
  while (index && model.getSchedClassDesc(index)->isVariant())
    index = machine.subtarget->resolveVariantSchedClass(index, &inst, machine.instructions, model.getProcessorID());
  auto *description = model.getSchedClassDesc(index);
  if (!description->isValid())
    return "0\t0";
  for (auto *use = machine.subtarget->getWriteProcResBegin(description);
       use != machine.subtarget->getWriteProcResEnd(description); ++use)
    most = std::max<unsigned>(most, use->ReleaseAtCycle);
  return std::to_string(most) + "\t" + std::to_string(model.computeInstrLatency(*machine.subtarget, *description));
}

// Operand N gets register 4N, so the printed text shows where each operand went.
static void opcodes(Machine &machine) {
  std::map<int, RegisterClass> classes;
  unsigned mode = machine.subtarget->getHwMode(MCSubtargetInfo::HwMode_RegInfo);
  for (unsigned opcode = 0; opcode < machine.instructions->getNumOpcodes(); ++opcode) {
    auto &description = machine.instructions->get(opcode);
    StringRef name = machine.instructions->getName(opcode);
    // Images with scattered addresses differ from the others only in that.
    if (description.isPseudo() || description.getSize() == 0 || name.contains("_nsa_"))
      continue;
    MCInst inst;
    inst.setOpcode(opcode);
    std::string operands;
    for (auto [index, operand] : enumerate(description.operands())) {
      int id = machine.instructions->getOpRegClassID(operand, mode);
      operands += std::to_string(operand.OperandType) + "," +
                  std::to_string(description.getOperandConstraint(index, MCOI::TIED_TO));
      if (id < 0) {
        inst.addOperand(MCOperand::createImm(0));
        operands += ",0,";
      } else {
        auto &members = machine.registers->getRegClass(id);
        auto &known = classes.try_emplace(id, members, *machine.registers).first->second;
        auto found = known.numbered.find(4 * index);
        inst.addOperand(MCOperand::createReg(found != known.numbered.end() ? found->second : members.getRegister(0)));
        operands += "," + known.summary;
      }
      operands += operand.isLookupRegClassByHwMode() ? ",mode " : ", ";
    }
    outs() << machine.print(inst) << '\t' << name << '\t' << description.getSize() << '\t' << description.TSFlags
           << '\t' << description.getNumDefs() << '\t' << schedule(machine, inst);
    for (auto implicit : {description.implicit_uses(), description.implicit_defs()}) {
      outs() << '\t';
      for (MCPhysReg reg : implicit)
        outs() << machine.registers->getName(reg) << ' ';
    }
    outs() << '\t' << operands << '\n';
  }
}

struct Recorder : MCStreamer {
  Machine &machine;
  SourceMgr &source;
  std::vector<std::string> answers;

  Recorder(MCContext &context, Machine &machine, SourceMgr &source, size_t lines)
      : MCStreamer(context), machine(machine), source(source), answers(lines) {}

  void emitInstruction(const MCInst &inst, const MCSubtargetInfo &) override {
    auto &answer = answers[source.FindLineNumber(inst.getLoc()) - 1];
    if (answer.empty())
      answer = machine.instructions->getName(inst.getOpcode()).str() + "\t" + machine.print(inst);
  }
  bool emitSymbolAttribute(MCSymbol *, MCSymbolAttr) override { return true; }
  void emitCommonSymbol(MCSymbol *, uint64_t, Align) override {}
};

static void assemble(Machine &machine, bool onlyParse) {
  auto input = std::move(*MemoryBuffer::getSTDIN());
  size_t lines = input->getBuffer().count('\n');
  SourceMgr source;
  source.AddNewSourceBuffer(std::move(input), SMLoc());
  MCContext context(machine.triple, machine.syntax, machine.registers, machine.subtarget, &source);
  context.setObjectFileInfo(machine.target->createMCObjectFileInfo(context, false));
  Recorder recorder(context, machine, source, lines);
  machine.target->createNullTargetStreamer(recorder);
  source.setDiagHandler(
      [](const SMDiagnostic &diagnostic, void *answers) {
        auto &answer = (*static_cast<std::vector<std::string> *>(answers))[diagnostic.getLineNo() - 1];
        // Some errors come after their instruction has been emitted.
        if (answer.empty() || (answer[0] != '\t' && diagnostic.getKind() == SourceMgr::DK_Error))
          answer = "\t" + diagnostic.getMessage().str();
      },
      &recorder.answers);
  auto *parser = createMCAsmParser(source, context, recorder, *machine.syntax);
  parser->setTargetParser(
      *machine.target->createMCAsmParser(*machine.subtarget, *parser, *machine.instructions, machine.options));
  parser->setShowParsedOperands(onlyParse);
  parser->Run(false, true);
  for (auto &answer : recorder.answers)
    outs() << answer << '\n';
}

int main(int count, char **arguments) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmParser();
  StringRef command = count > 1 ? arguments[1] : "";
  Machine machine(count > 2 ? arguments[2] : "gfx900", count > 3 ? arguments[3] : "");
  if (command == "processors")
    processors(machine);
  else if (command == "opcodes")
    opcodes(machine);
  else if (command == "assemble" || command == "parse")
    assemble(machine, command == "parse");
  else
    return 2;
}
