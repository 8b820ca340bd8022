// Prints the signature of each intrinsic of LLVM 24 that is for amdgcn or for every target, one to a line, in the
// notation of crates/ir/src/verify/intrinsics.rs.

#include "mc.h"

using std::to_string;

// `Intrinsic::num_intrinsics`. LLVM asserts on any id past the last.
constexpr unsigned IDS = 0x40b0;

// An `IITDescriptor`.
struct Part {
  enum : uint32_t {
    Void, VarArg, Token = 3, Metadata, Half, BFloat, Float, Double, Integer = 10, Vector, Pointer, Struct,
    Overloaded = 19, Match, SameVecWidth = 24,
  } kind;
  uint32_t number, isScalable;
};

// Takes the parts of one type.
static std::string spell(const Part *&parts) {
  Part part = *parts++;
  switch (part.kind) {
  case Part::Void: return "void";
  case Part::VarArg: return "...";
  case Part::Token: return "token";
  case Part::Metadata: return "metadata";
  case Part::Half: return "half";
  case Part::BFloat: return "bfloat";
  case Part::Float: return "float";
  case Part::Double: return "double";
  case Part::Integer: return "i" + to_string(part.number);
  case Part::Pointer: return "p" + to_string(part.number);
  case Part::Vector: return to_string(part.number) + "*" + spell(parts);
  case Part::SameVecWidth: return "*" + spell(parts);
  case Part::Struct: {
    std::string text;
    for (unsigned field = 0; field < part.number; field++)
      text += (field ? "," : "{") + spell(parts);
    return text + "}";
  }
  case Part::Overloaded: {
    const char *elements[] = {"", "int", "fp", "ptr"};
    unsigned element = part.number >> 8 & 15;
    bool isVector = (part.number >> 12 & 15) == 1;
    return (isVector ? "vector" : elements[element]) + ("@" + to_string(part.number & 15));
  }
  case Part::Match: return "@" + to_string(part.number & 15);
  default: return "?";
  }
}

int main() {
  const Library &llvm = backEnd();
  auto *nameOf = llvm.find<StringRef(unsigned)>("_ZN4llvm9Intrinsic11getBaseNameEj");
  auto *isForOneTarget = llvm.find<bool(unsigned)>("_ZN4llvm9Intrinsic17isTargetIntrinsicEj");
  auto *describe = llvm.find<void(void *, unsigned, SmallVector<Part> *)>("_ZN4llvm9Intrinsic28getIntrinsicInfoTableEntriesE");
  auto *attributesOf = llvm.find<void *(void *, unsigned, void *)>("_ZN4llvm9Intrinsic13getAttributesE");
  auto *hasAttribute = llvm.find<bool(void **, unsigned, unsigned)>("_ZNK4llvm13AttributeList19hasAttributeAtIndexEjNS_9Attribute");
  unsigned literal = llvm.call<unsigned>("LLVMGetEnumAttributeKindForName", "immarg", strlen("immarg"));
  // Only an attribute's value depends on the type, and which attributes there are does not.
  void *context = llvm.call("LLVMContextCreate"), *word = llvm.call("LLVMInt64TypeInContext", context);
  std::vector<void *> words(64, word);
  void *any = llvm.call("LLVMFunctionType", word, words.data(), 64, 0);
  for (unsigned id = 1; id < IDS; id++) {
    std::string name(nameOf(id).data, nameOf(id).size);
    if (isForOneTarget(id) && name.rfind("llvm.amdgcn.", 0))
      continue;
    Part room[256];
    SmallVector<Part> all{room, 0, std::size(room)};
    uint64_t summary[3];
    describe(summary, id, &all);
    const Part *parts = room;
    void *attributes = attributesOf(context, id, any);
    std::string line = name.substr(strlen("llvm.")) + " " + spell(parts);
    for (unsigned index = 0; parts != room + all.size; index++)
      line += " " + spell(parts) + (hasAttribute(&attributes, index + 1, literal) ? "!" : "");
    puts(line.c_str());
  }
}
