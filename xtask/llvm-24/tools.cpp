// llc-24, llvm-mc-24 and opt-24: as much of those tools as the tests need. The program's name says which it is.
// Each reads standard input and writes standard output.
//
//   llc-24 -mtriple=T -mcpu=P -mattr=F [-O0] [-x=mir] [-run-pass=PASS] [options of LLVM's passes]
//   llvm-mc-24 -triple=T -mcpu=P -mattr=F [-filetype=obj | -show-encoding | -show-inst]
//   opt-24                reads, upgrades, verifies and prints a module
//
// llc-24 compiles as Triton does: at -O3, with every function inlined that is not `noinline`.

#include "mc.h"
#include <optional>
#include <utility>

struct Flags {
  std::map<std::string, std::string> own;
  // Those for LLVM's own parser of options.
  std::vector<std::string> others;

  Flags(int count, char **arguments) {
    for (int index = 1; index < count; ++index) {
      std::string flag = arguments[index] + strspn(arguments[index], "-"), name = flag.substr(0, flag.find('='));
      std::string value = flag.substr(std::min(flag.size(), name.size() + 1));
      if (name == "run-pass")
        others.insert(others.end(), {"-start-before=" + value, "-stop-after=" + value});
      else if (std::string(" mtriple triple mcpu mattr O0 O1 O2 O3 x o S filetype show-encoding show-inst no-warn ")
                   .find(" " + name + " ") != std::string::npos)
        own[name == "mtriple" ? "triple" : name] = value;
      else if (!name.empty())
        others.push_back("-" + flag);
    }
    own.emplace("triple", "amdgcn-amd-amdhsa");
  }

  const char *operator[](const char *name) { return own[name].c_str(); }

  void passOn(const Library &llvm) const {
    std::vector<const char *> words{"llc-24"};
    for (auto &flag : others)
      words.push_back(flag.c_str());
    llvm.call("_ZN4llvm2cl23ParseCommandLineOptionsE", int(words.size()), words.data(), StringRef(), nullptr, nullptr,
              nullptr, false);
  }
};

static void initialize(const Library &llvm) {
  for (std::string part : {"TargetInfo", "Target", "TargetMC", "AsmParser", "AsmPrinter"})
    llvm.call(("LLVMInitializeAMDGPU" + part).c_str());
  llvm.call("_ZN4llvm17initializeCodeGenE", llvm.call("_ZN4llvm12PassRegistry15getPassRegistryEv"));
}

// Calls one of the wheel's two entry points, whose last arguments take the result, its size and the error.
template <class... Arguments> static void writeResultOf(const char *entry, Arguments... arguments) {
  char *result, *error;
  size_t size;
  if (backEnd().call<int>(entry, arguments..., &result, &size, &error))
    fail(error);
  std::cout.write(result, size);
}

static void compile(Flags &flags, const std::string &input) {
  initialize(backEnd());
  flags.passOn(backEnd());
  struct {
    uint32_t version;
    const char *triple, *processor, *features, *abi, *flags, *disabledPasses;
    uint8_t fuse, unoptimized, unused[3];
  } options{1, flags["triple"], flags["mcpu"], flags["mattr"], "", "", "", 0, uint8_t(flags.own.count("O0")), {}};
  writeResultOf("triton_amdgpu_compile", input.data(), input.size(), &options);
}

// Only Triton's own library can read MIR. It holds an earlier commit of LLVM 24, which refuses a few of the
// keys that the back end prints.
static void compileMir(Flags &flags, const std::string &input) {
  Library llvm(TRITON "/_C/libtriton.so");
  initialize(llvm);
  flags.passOn(llvm);
  void *context = llvm.construct("_ZN4llvm11LLVMContextC2Ev"), *buffer = memoryBuffer(llvm, input), *parser, *module;
  std::function<void()> noCallback;
  llvm.call("_ZN4llvm15createMIRParserESt", &parser, &buffer, context, &noCallback);
  std::string name = flags["triple"];
  void *triple = llvm.construct("_ZN4llvm6TripleC2EONSt7__cxx11", &name);
  void *machine = llvm.construct("_ZN4llvm16GCNTargetMachineC2", llvm.call("_ZN4llvm15getTheGCNTargetEv"), triple,
                                 StringRef(flags["mcpu"]), StringRef(flags["mattr"]),
                                 llvm.construct("_ZN4llvm13TargetOptionsC2Ev"), uint64_t(0), uint64_t(0),
                                 flags.own.count("O0") ? 0 : 2, false);
  // A `function_ref` that gives the target's data layout.
  static auto &layout = member<std::string>(llvm.construct("_ZNK4llvm6Triple17computeDataLayout", triple, StringRef()), 0);
  struct {
    std::optional<std::string> (*function)();
    void *unused;
  } callback{[] { return std::optional(layout); }, nullptr};
  llvm.call("_ZN4llvm9MIRParser13parseIRModuleE", &module, parser, callback);
  if (!module)
    fail("the MIR's module is not valid");
  void *passes = llvm.construct("_ZN4llvm6legacy11PassManagerC2Ev"), *output = llvm.call("_ZN4llvm4outsEv");
  void *moduleInfo = llvm.construct("_ZN4llvm28MachineModuleInfoWrapperPassC2EPKNS_13TargetMachineE", machine);
  llvm.call("_ZN4llvm24CodeGenTargetMachineImpl19addPassesToEmitFile", machine, passes, output, nullptr, 0, true,
            moduleInfo);
  if (llvm.call<bool>("_ZN4llvm9MIRParser21parseMachineFunctionsERNS_6ModuleERNS_17MachineModuleInfoE", parser, module,
                      &member<char>(moduleInfo, 32)))
    fail("the MIR is not valid");
  llvm.call("_ZN4llvm6legacy11PassManager3runE", passes, module);
  // The printer of assembly writes its last part only as it is destroyed.
  llvm.call("_ZN4llvm6legacy11PassManagerD2Ev", passes);
}

static bool assemble(Flags &flags, const std::string &input) {
  if (flags.own["filetype"] == "obj") {
    writeResultOf("triton_amdgpu_assemble", input.data(), input.size(), flags["triple"], flags["mcpu"], flags["mattr"]);
    return true;
  }
  Machine machine(flags["triple"], flags["mcpu"], flags["mattr"]);
  // Unlike llvm-mc, it lists instructions alone, each with its line.
  auto list = [&](size_t line, const MCInst &inst) {
    std::string text = machine.print(inst), bytes = flags.own.count("show-encoding") ? machine.encode(inst) : "";
    std::cout << '\t' << text << " ; line " << line + 1;
    if (!bytes.empty()) {
      const char *separator = " ; encoding: [";
      for (unsigned char byte : bytes) {
        char digits[5];
        snprintf(digits, sizeof digits, "0x%02x", byte);
        std::cout << std::exchange(separator, ",") << digits;
      }
      std::cout << ']';
    }
    if (flags.own.count("show-inst")) {
      std::cout << " ; <MCInst #" << inst.opcode << ' ' << machine.opcodeName(inst.opcode);
      for (auto *operand = inst.operands.data; operand != inst.operands.data + inst.operands.size; ++operand)
        if (operand->kind == MCOperand::Register)
          std::cout << " <MCOperand Reg:" << machine.registerName(uint32_t(operand->value)) << '>';
        else
          std::cout << " <MCOperand Imm:" << operand->value << '>';
      std::cout << '>';
    }
    std::cout << '\n';
  };
  std::string errors;
  machine.parse(input, list, [&](size_t line, const SMDiagnostic &diagnostic) {
    if (diagnostic.kind == SMDiagnostic::Error)
      errors += "<stdin>:" + std::to_string(line + 1) + ":" + std::to_string(diagnostic.column + 1) +
                ": error: " + diagnostic.message + "\n";
  });
  std::cerr << errors;
  return errors.empty();
}

static void reprint(const std::string &input) {
  auto &llvm = backEnd();
  void *module;
  char *error;
  if (llvm.call<int>("LLVMParseIRInContext", llvm.call("LLVMContextCreate"), memoryBuffer(llvm, input), &module, &error))
    fail(error);
  if (llvm.call<bool>("_ZN4llvm12verifyModuleE", module, llvm.call("_ZN4llvm4errsEv"), nullptr))
    fail("the module is not valid");
  std::cout << llvm.call<char *>("LLVMPrintModuleToString", module);
}

int main(int count, char **arguments) {
  std::string tool = basename(arguments[0]), input = standardInput();
  if (!input.empty() && input.back() != '\n')
    input += '\n';
  Flags flags(count, arguments);
  if (tool == "llvm-mc-24")
    return !assemble(flags, input);
  if (tool == "opt-24")
    reprint(input);
  else if (flags.own["x"] == "mir")
    compileMir(flags, input);
  else
    compile(flags, input);
}
