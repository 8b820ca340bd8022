// Prints the signature of each intrinsic of LLVM that is for amdgcn or for every target, one to a line, in the
// notation of crates/ir/src/verify/intrinsics.rs.

#include "llvm/IR/Attributes.h"
#include "llvm/IR/DerivedTypes.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LLVMContext.h"
#include <cstdio>

using namespace llvm;
using Part = Intrinsic::IITDescriptor;

// Takes the parts of one type.
static std::string spell(ArrayRef<Part> &parts) {
  using std::to_string;
  Part part = parts.consume_front();
  switch (part.Kind) {
  case Part::Void: return "void";
  case Part::VarArg: return "...";
  case Part::Token: return "token";
  case Part::Metadata: return "metadata";
  case Part::Half: return "half";
  case Part::BFloat: return "bfloat";
  case Part::Float: return "float";
  case Part::Double: return "double";
  case Part::Integer: return "i" + to_string(part.Integer_Width);
  case Part::Pointer: return "p" + to_string(part.Pointer_AddressSpace);
  case Part::Vector: return to_string(part.Vector_Width.getKnownMinValue()) + "*" + spell(parts);
  case Part::SameVecWidthArgument: return "*" + spell(parts);
  case Part::Struct: {
    std::string text;
    for (unsigned field = 0; field < part.Struct_NumElements; field++)
      text += (field ? "," : "{") + spell(parts);
    return text + "}";
  }
  case Part::Argument: {
    std::string slot = "@" + to_string(part.getArgumentNumber());
    switch (part.getArgumentKind()) {
    case Part::AK_AnyInteger: return "int" + slot;
    case Part::AK_AnyFloat: return "fp" + slot;
    case Part::AK_AnyVector: return "vector" + slot;
    case Part::AK_AnyPointer: return "ptr" + slot;
    default: return slot;
    }
  }
  default: return "?";
  }
}

int main() {
  LLVMContext context;
  // Only an attribute's value depends on the type, and which attributes there are does not.
  Type *word = Type::getInt64Ty(context);
  FunctionType *any = FunctionType::get(word, std::vector<Type *>(64, word), false);
  for (unsigned id = 1; id < Intrinsic::num_intrinsics; id++) {
    StringRef name = Intrinsic::getBaseName(id);
    if (Intrinsic::isTargetIntrinsic(id) && !name.starts_with("llvm.amdgcn."))
      continue;
    SmallVector<Part> all;
    Intrinsic::getIntrinsicInfoTableEntries(id, all);
    ArrayRef<Part> parts = all;
    AttributeList attributes = Intrinsic::getAttributes(context, id, any);
    std::string line = name.drop_front(5).str() + " " + spell(parts);
    for (unsigned index = 0; !parts.empty(); index++)
      line += " " + spell(parts) + (attributes.hasParamAttr(index, Attribute::ImmArg) ? "!" : "");
    puts(line.c_str());
  }
}
