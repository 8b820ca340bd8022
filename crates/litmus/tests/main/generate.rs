//! Litmus tests in IR, over shapes, orderings, scopes and placements.

/// Each thread's accesses, and the outcome that sequential consistency forbids. `Wx1` stores 1 to `%x`.
/// A thread returns what it reads, after a first plain load that warms its caches.
pub const SHAPES: [(&str, &[&str], &str); 10] = [
    ("MP", &["Wx1 Wy1", "Ry Rx"], "t1.1 == 1 && t1.2 == 0"),
    ("SB", &["Wx1 Ry", "Wy1 Rx"], "t0.1 == 0 && t1.1 == 0"),
    ("LB", &["Rx Wy1", "Ry Wx1"], "t0.1 == 1 && t1.1 == 1"),
    ("R", &["Wx1 Wy1", "Wy2 Rx"], "%y == 2 && t1.1 == 0"),
    ("2+2W", &["Wx1 Wy2", "Wy1 Wx2"], "%x == 1 && %y == 1"),
    ("CoRR", &["Wx1 Wx2", "Rx Rx"], "t1.1 == 2 && t1.2 == 1"),
    ("CoWR", &["Wx1 Rx", "Wx2 Rx"], "t0.1 == 2 && t1.1 == 1"),
    ("WRC", &["Wx1", "Rx Wy1", "Ry Rx"], "t1.1 == 1 && t2.1 == 1 && t2.2 == 0"),
    ("ISA2", &["Wx1 Wz1", "Rz Wy1", "Ry Rx"], "t1.1 == 1 && t2.1 == 1 && t2.2 == 0"),
    ("IRIW", &["Wx1", "Rx Ry", "Wy1", "Ry Rx"], "t1.1 == 1 && t1.2 == 0 && t3.1 == 1 && t3.2 == 0"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Relaxed,
    Acquire,
    /// As `Acquire`, with a plain `%x`.
    PlainData,
    /// As `Acquire`, with an update for each access.
    Updates,
    Sequential,
    Fences,
    SequentialFences,
}

/// Each thread's agent and workgroup.
pub type Placement = [(u8, u8); 4];
pub const ONE_WORKGROUP: Placement = [(0, 0); 4];
pub const WORKGROUPS: Placement = [(0, 0), (0, 1), (0, 2), (0, 3)];
pub const AGENTS: Placement = [(0, 0), (1, 0), (2, 0), (3, 0)];
const MIXED: [Placement; 3] =
    [[(0, 0), (0, 0), (0, 1), (0, 1)], [(0, 0), (0, 1), (0, 1), (0, 0)], [(0, 0), (0, 1), (1, 0), (1, 0)]];

/// For each location, the narrowest scope that holds its users.
const TIGHT: &str = "tight";
/// The same, with every location but `%x` in LDS where it can be.
const TIGHT_IN_LDS: &str = "tight-lds";

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub shape: &'static str,
    pub style: Style,
    pub scope: &'static str,
    pub placement: Placement,
}

pub fn all() -> Vec<Case> {
    use Style::*;
    let mut cases = Vec::new();
    for (shape, threads, _) in SHAPES {
        let mixed = MIXED.into_iter().filter(|_| threads.len() > 2);
        for placement in [ONE_WORKGROUP, WORKGROUPS, AGENTS].into_iter().chain(mixed) {
            for style in [Relaxed, Acquire, PlainData, Updates, Sequential, Fences, SequentialFences] {
                let in_lds =
                    (placement[0] == placement[1] || placement[1] == placement[2]).then_some(TIGHT_IN_LDS);
                let tight = MIXED.contains(&placement).then_some(TIGHT);
                let scopes =
                    ["workgroup", "agent", "agent-one-as", ""].into_iter().chain(tight).chain(in_lds);
                cases.extend(scopes.map(|scope| Case { shape, style, scope, placement }));
            }
        }
    }
    cases
}

impl Case {
    fn parts(&self) -> (&'static [&'static str], &'static str) {
        SHAPES.iter().find(|it| it.0 == self.shape).map(|it| (it.1, it.2)).unwrap()
    }

    /// 0 for one workgroup, 1 for one agent, and 2 for more.
    fn spread(&self, location: char) -> usize {
        let users = self.parts().0.iter().zip(self.placement).filter(|it| it.0.contains(location));
        let places: Vec<_> = users.map(|it| it.1).collect();
        let distance = |it: &(u8, u8)| usize::from(*it != places[0]) + usize::from(it.0 != places[0].0);
        places.iter().map(distance).max().unwrap()
    }

    fn scope_of(&self, locations: &[char]) -> String {
        let widest = locations.iter().map(|&it| self.spread(it)).max().unwrap();
        let name =
            if self.scope.starts_with(TIGHT) { ["workgroup", "agent", ""][widest] } else { self.scope };
        format!("syncscope(\"{name}\")")
    }

    fn pointer(&self, location: char) -> String {
        let is_lds = self.scope == TIGHT_IN_LDS && location != 'x' && self.spread(location) == 0;
        format!("ptr addrspace({}) %{location}", if is_lds { 3 } else { 1 })
    }

    fn access(&self, location: char, stored: &str, result: &str) -> String {
        let (pointer, scope) = (self.pointer(location), self.scope_of(&[location]));
        let ordering = match self.style {
            Style::Sequential => "seq_cst",
            Style::Relaxed | Style::Fences | Style::SequentialFences => "monotonic",
            _ if stored.is_empty() => "acquire",
            _ => "release",
        };
        match (self.style, stored) {
            (Style::PlainData, "") if location == 'x' => format!("{result} = load i32, {pointer}"),
            (Style::PlainData, _) if location == 'x' => format!("store i32 {stored}, {pointer}"),
            (Style::Updates, "") => format!("{result} = atomicrmw and {pointer}, i32 3 {scope} {ordering}"),
            (Style::Updates, _) => format!("atomicrmw xchg {pointer}, i32 {stored} {scope} {ordering}"),
            (_, "") => format!("{result} = load atomic i32, {pointer} {scope} {ordering}, align 4"),
            _ => format!("store atomic i32 {stored}, {pointer} {scope} {ordering}, align 4"),
        }
    }

    fn function(&self, name: &str, accesses: &str) -> String {
        let accesses: Vec<_> = accesses.split(' ').map(|it| (it.chars().nth(1).unwrap(), &it[2..])).collect();
        let mut locations: Vec<_> = accesses.iter().map(|it| it.0).collect();
        let (mut lines, mut reads) = (Vec::new(), 0);
        if let Some(&(location, _)) = accesses.iter().rfind(|it| it.1.is_empty()) {
            lines.push(format!("%r0 = load i32, {}", self.pointer(location)));
        }
        for (index, &(location, stored)) in accesses.iter().enumerate() {
            match self.style {
                Style::Fences if index > 0 => {
                    lines.push(format!("fence {} acq_rel", self.scope_of(&locations)))
                }
                Style::SequentialFences if index > 0 => {
                    lines.push(format!("fence {} seq_cst", self.scope_of(&locations)))
                }
                _ => {}
            }
            reads += usize::from(stored.is_empty());
            lines.push(self.access(location, stored, &format!("%r{reads}")));
        }
        let ty = if reads == 0 { "void".into() } else { format!("[{} x i32]", reads + 1) };
        let mut result = String::from(if reads == 0 { "" } else { "poison" });
        for field in (0..=reads).filter(|_| reads > 0) {
            lines.push(format!("%out{field} = insertvalue {ty} {result}, i32 %r{field}, {field}"));
            result = format!("%out{field}");
        }
        locations.dedup();
        let parameters: Vec<_> = locations.iter().map(|&it| self.pointer(it)).collect();
        format!(
            "define {ty} @{name}({}) {{\n  {}\n  ret {ty} {result}\n}}\n",
            parameters.join(", "),
            lines.join("\n  ")
        )
    }

    /// Each thread's name starts with `prefix`.
    pub fn text(&self, prefix: &str) -> String {
        let (threads, condition) = self.parts();
        let mut text = format!("; exists: {}\n", condition.replace('t', &format!("{prefix}t")));
        for (index, (accesses, (agent, workgroup))) in threads.iter().zip(self.placement).enumerate() {
            let name = format!("{prefix}t{index}");
            text += &format!("; thread: {name} agent={agent} workgroup={workgroup}\n");
            text += &self.function(&name, accesses);
        }
        text
    }
}
