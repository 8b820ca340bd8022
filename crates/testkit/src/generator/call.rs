//! Functions and calls: direct, through a pointer and recursive.

use super::types::{I32, Ty};
use super::{Body, ON_GPU, ON_HOST, Writer};

/// What every function needs to read its input and to store its values.
const CONTEXT: &str = "ptr addrspace(1) %mine, ptr addrspace(1) %in, i32 %id, i32 %group";

struct Signature {
    /// Each with its attribute. Before them stands how often a recursive function has yet to call itself.
    parameters: Vec<(Ty, &'static str)>,
    results: Vec<Ty>,
    convention: &'static str,
}

fn returned(results: &[Ty]) -> String {
    match results {
        [] => "void".into(),
        [only] => only.to_string(),
        _ => format!("{{ {} }}", results.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")),
    }
}

fn typed(ty: Ty, attribute: &str, value: &str) -> String {
    match attribute {
        "byval" => format!(", ptr addrspace(5) byval({}) align 16 {value}", ty.stored()),
        _ => format!(", {ty} {attribute} {value}"),
    }
}

impl Writer {
    /// Calls a new function, or one of two through a pointer.
    pub fn call_function(&mut self) {
        let (most, mut parameters) = (self.random.pick(&[2, 4, 4, 24]), Vec::new());
        for ty in self.some_types(most) {
            let extends = !ty.is_float() && ty.len == 1 && ty.bits() < 32;
            let attributes = ["", "", "", "", "", "", "byval", "signext", "zeroext"];
            parameters.push((ty, self.random.pick(&attributes[..if extends { 9 } else { 7 }])));
        }
        let (results, convention) = (self.some_types(3), self.random.pick(&["", "", "fastcc "]));
        let signature = Signature { parameters, results, convention };
        let mut callee = self.function(&signature);
        if self.random.one_in(4) {
            let (other, condition) = (self.function(&signature), self.condition(1));
            callee = self.temporary(format!("select i1 {condition}, ptr {callee}, ptr {other}"));
        }
        let depth = self.index(3);
        self.invoke(&callee, &signature, &depth);
    }

    fn invoke(&mut self, callee: &str, signature: &Signature, depth: &str) {
        let Signature { parameters, results, convention } = signature;
        let mut arguments = typed(I32, "", depth);
        for &(ty, attribute) in parameters {
            let value = if attribute == "byval" { self.by_value(ty) } else { self.operand(ty) };
            arguments += &typed(ty, attribute, &value);
        }
        let returned = returned(results);
        let result = self.temporary(format!("call {convention}{returned} {callee}({CONTEXT}{arguments})"));
        self.wants_uniform = false;
        for (at, &ty) in results.iter().enumerate() {
            match results.len() {
                1 => self.offer(ty, &result),
                _ => drop(self.define(ty, format!("extractvalue {returned} {result}, {at}"))),
            }
        }
    }

    fn function(&mut self, signature: &Signature) -> String {
        let (name, is_recursive) = (self.fresh("@f"), self.random.one_in(4));
        // The stack of a recursive function must stay small.
        let depth = if is_recursive { 2 } else { self.body.depth };
        let inner =
            Body { block: "entry".into(), depth, results: signature.results.clone(), ..Body::default() };
        let outer = (std::mem::replace(&mut self.body, inner), std::mem::take(&mut self.wants_uniform));
        let mut list = typed(I32, "", "%depth");
        for &(ty, attribute) in &signature.parameters {
            let parameter = self.fresh("%p");
            if attribute == "byval" {
                self.take_by_value(ty, &parameter)
            } else {
                self.offer(ty, &parameter)
            }
            list += &typed(ty, attribute, &parameter);
        }
        self.create_objects(false);
        self.nested(5);
        if is_recursive {
            let is_last = self.temporary("icmp eq i32 %depth, 0");
            self.line(format!("br i1 {is_last}, label %last, label %deeper"));
            self.start_block("last");
            let scope = self.body.values.len();
            let end = self.return_something();
            self.close_scope(scope);
            self.line(end);
            self.start_block("deeper");
            let depth = self.temporary("sub i32 %depth, 1");
            self.invoke(&name, signature, &depth);
        }
        let end = self.return_something();
        self.observe_objects();
        self.close_scope(0);
        let text = std::mem::replace(&mut self.body, outer.0).text;
        self.wants_uniform = outer.1;
        let linkage = self.random.pick(&["internal ", "hidden ", ""]);
        let head = format!(
            "{}{} {name}({CONTEXT}{list}) noinline {{",
            signature.convention,
            returned(&signature.results)
        );
        self.definitions +=
            &format!("\n{ON_GPU}define {linkage}{head}\n{ON_HOST}define {head}\nentry:\n{text}  {end}\n}}\n");
        name
    }

    /// The text of a `ret`.
    pub fn return_something(&mut self) -> String {
        let results = self.body.results.clone();
        let (returned, mut whole) =
            (returned(&results), if results.is_empty() { "" } else { "poison" }.to_owned());
        for (at, &ty) in results.iter().enumerate() {
            let value = self.operand(ty);
            whole = match results.len() {
                1 => value,
                _ => self.temporary(format!("insertvalue {returned} {whole}, {ty} {value}, {at}")),
            };
        }
        format!("ret {returned} {whole}")
    }
}
