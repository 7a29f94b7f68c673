//! Inlining a function: its blocks, branches and phis.

use foldhash::{HashMap, HashSet};
use spirv::{FunctionParameterAttribute, Op as Spv, Word as Id};

use super::order::{Item, arrange};
use super::{Lowering, Num, Value};
use crate::Result;
use crate::code::{Label, Op};
use crate::module::{Function, Instruction};

/// One inlined call.
#[derive(Default)]
pub struct Frame {
    pub values: HashMap<Id, Value>,
    /// Variables that are stored once, on entry, and otherwise only loaded; with that value once it is known.
    /// Unoptimised code keeps every parameter in one.
    pub aliases: HashMap<Id, Option<Value>>,
    /// The regions of its variables.
    pub variables: Vec<usize>,
    /// The pointer and the elements of the last vector that was loaded, and the number of steps then.
    pub last_vector: Option<(Num, Vec<Num>, usize)>,
    /// By phi: the cells that its predecessors set.
    incoming: HashMap<Id, Vec<Num>>,
    /// By block: where a branch to it goes.
    targets: HashMap<Id, Label>,
    /// The cells of its result, or the result itself if it has one return.
    result: Vec<Num>,
}

/// What is known of a function before it is lowered.
struct Plan<'a> {
    function: &'a Function,
    items: Vec<Item>,
    positions: HashMap<Id, usize>,
    successors: Vec<Vec<usize>>,
    /// Values that are used after the loop that makes them. Lanes leave it at different times, so they need cells.
    outliving: HashSet<Id>,
    has_one_return: bool,
}

impl<'a> Plan<'a> {
    fn new(function: &'a Function) -> Result<Self> {
        let positions =
            HashMap::from_iter(function.blocks.iter().enumerate().map(|(at, block)| (block.label, at)));
        if positions.len() < function.blocks.len() {
            return Err(invalid!("two blocks have one label"));
        }
        let ends = function
            .blocks
            .iter()
            .map(|block| block.instructions.last().ok_or_else(|| invalid!("a block is empty")));
        let ends = ends.collect::<Result<Vec<_>>>()?;
        let blocks_of = |words: &[Id], stride| {
            Vec::from_iter(words.iter().step_by(stride).filter_map(|label| positions.get(label).copied()))
        };
        let successors = |end: &&Instruction| {
            let stride = match end.op {
                Spv::Branch => return blocks_of(end.rest(0), 1),
                Spv::BranchConditional => return blocks_of(end.words.get(1..3).unwrap_or_default(), 1),
                // A case is its value, of one word or two, and its label.
                Spv::Switch if end.rest(1).iter().step_by(2).all(|label| positions.contains_key(label)) => 2,
                Spv::Switch => 3,
                _ => return Vec::new(),
            };
            blocks_of(end.rest(1), stride)
        };
        let successors = Vec::from_iter(ends.iter().map(successors));
        let items = arrange(&successors)?;

        let (mut outliving, mut ended, mut open) =
            (HashSet::default(), HashSet::default(), Vec::<Vec<Id>>::new());
        for &item in &items {
            match item {
                Item::Loop(_) => open.push(Vec::new()),
                Item::Repeat(_) => ended.extend(open.pop().unwrap_or_default()),
                Item::Block(block) => {
                    for instruction in &function.blocks[block].instructions {
                        outliving.extend(instruction.words.iter().filter(|word| ended.contains(*word)));
                        open.last_mut().into_iter().for_each(|made| made.extend(instruction.result()));
                    }
                }
            }
        }
        // A phi's operand is used at the end of its block, which may come later.
        let phis =
            function.blocks.iter().flat_map(|block| &block.instructions).filter(|it| it.op == Spv::Phi);
        outliving.extend(phis.flat_map(|phi| phi.rest(2)).filter(|word| ended.contains(*word)));
        let has_one_return = ends.iter().filter(|end| end.op == Spv::ReturnValue).count() == 1;
        Ok(Self { function, items, positions, successors, outliving, has_one_return })
    }

    fn aliases(&self) -> HashMap<Id, Option<Value>> {
        let entry = self.function.blocks[0].instructions.iter();
        let variables =
            entry.filter(|it| it.op == Spv::Variable && it.words.len() == 3).map(|it| it.words[1]);
        let mut stores = HashMap::from_iter(variables.map(|variable| (variable, 0)));
        for (at, block) in self.function.blocks.iter().enumerate() {
            for instruction in &block.instructions {
                let others = match (instruction.op, &instruction.words[..]) {
                    (Spv::Load | Spv::Variable, _) => &[],
                    (Spv::Store, [pointer, value, ..]) if at == 0 => {
                        stores.entry(*pointer).and_modify(|count| *count += 1);
                        std::slice::from_ref(value)
                    }
                    (_, words) => words,
                };
                others.iter().for_each(|word| _ = stores.remove(word));
            }
        }
        let is_repeated = self.items.first() != Some(&Item::Block(0));
        stores
            .into_iter()
            .filter(|&(_, count)| count == 1 && !is_repeated)
            .map(|(variable, _)| (variable, None))
            .collect()
    }
}

impl Lowering<'_> {
    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        self.labels
    }

    pub(super) fn control(&mut self, op: Op) {
        self.emit(op, [], []);
    }

    /// `if (condition) body`, for branches that the kernel did not write.
    pub(super) fn when(&mut self, condition: Num, body: impl FnOnce(&mut Self)) {
        let [start, end] = [self.label(), self.label()];
        self.emit(Op::Branch(start, end), [], [condition.low]);
        self.control(Op::Label(start));
        body(self);
        self.control(Op::Jump(end));
        self.control(Op::Label(end));
    }

    /// `while (condition) body`, for loops that the kernel did not write.
    pub(super) fn repeat_while(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Num,
        body: impl FnOnce(&mut Self),
    ) {
        let [start, turn, end] = [(); 3].map(|()| self.label());
        self.control(Op::Jump(start));
        self.control(Op::Label(start));
        let condition = condition(self);
        self.emit(Op::Branch(turn, end), [], [condition.low]);
        self.control(Op::Label(turn));
        body(self);
        self.control(Op::Repeat(start));
        self.control(Op::Label(end));
    }

    /// A whole kernel, from the values of its parameters to its end.
    pub(super) fn kernel(&mut self, id: Id, arguments: Vec<Value>) -> Result<()> {
        self.call(id, arguments)?;
        std::mem::take(&mut self.frame)
            .variables
            .into_iter()
            .for_each(|region| self.control(Op::Retire(region)));
        self.control(Op::End);
        Ok(())
    }

    pub(super) fn call(&mut self, id: Id, arguments: Vec<Value>) -> Result<Vec<Num>> {
        let function = self.module.functions.get(&id).ok_or_else(|| invalid!("%{id} is not a function"))?;
        if function.blocks.is_empty() {
            if self.module.name_of(id) == Some(crate::compiler::NULL_QUEUE) {
                return Ok(Vec::new());
            }
            return Err(unsupported!(
                "calls of {}, which has no body",
                self.module.name_of(id).unwrap_or("a function")
            ));
        }
        if arguments.len() != function.parameters.len() {
            return Err(invalid!("a call has the wrong number of arguments"));
        }
        self.spend(
            function
                .blocks
                .iter()
                .flat_map(|block| &block.instructions)
                .map(|it| it.words.len() / 4 + 1)
                .sum(),
        )?;
        let (plan, site, private_bytes) = (Plan::new(function)?, self.site, self.private_bytes);
        let outer = std::mem::replace(&mut self.frame, Frame { aliases: plan.aliases(), ..Frame::default() });
        for (&[_, parameter], mut argument) in function.parameters.iter().zip(arguments) {
            if self.module.has_attribute(parameter, FunctionParameterAttribute::ByVal) {
                argument = self.private_copy(parameter, &argument)?;
            }
            self.frame.values.insert(parameter, Value { bounds: Vec::new(), ..argument });
        }
        self.nested(id, |lowering| lowering.body(&plan))?;
        let frame = std::mem::replace(&mut self.frame, outer);
        frame.variables.into_iter().for_each(|region| self.control(Op::Retire(region)));
        self.private_bytes = private_bytes;
        // The kernel's end is at its last line, not at the call that wraps it.
        if self.nesting.len() > 1 {
            self.site = site;
        }
        Ok(frame.result)
    }

    fn body(&mut self, plan: &Plan) -> Result<()> {
        let (blocks, end) = (&plan.function.blocks, self.label());
        self.frame.targets = blocks.iter().map(|block| (block.label, self.label())).collect();
        self.control(Op::Jump(self.frame.targets[&blocks[0].label]));
        let mut starts = Vec::new();
        for (at, &item) in plan.items.iter().enumerate() {
            match item {
                Item::Loop(header) => {
                    // From here on, a branch to the header goes to the end of the turn.
                    let (start, repeat) = (self.label(), self.label());
                    let entry = self.frame.targets.insert(blocks[header].label, repeat).unwrap_or(start);
                    [Op::Label(entry), Op::Jump(start), Op::Label(start)]
                        .into_iter()
                        .for_each(|op| self.control(op));
                    starts.push((start, repeat));
                }
                Item::Repeat(header) => {
                    let (start, repeat) = starts.pop().expect("loops nest");
                    self.control(Op::Label(repeat));
                    // A hang shows at the loop's test, which holds the operation that spins.
                    self.go_to(blocks[header].instructions.iter().find_map(|instruction| instruction.line));
                    self.control(Op::Repeat(start));
                }
                Item::Block(block) => {
                    if at == 0 || plan.items[at - 1] != Item::Loop(block) {
                        self.control(Op::Label(self.frame.targets[&blocks[block].label]));
                    }
                    self.block(plan, block, end)?;
                }
            }
        }
        self.control(Op::Label(end));
        Ok(())
    }

    fn block(&mut self, plan: &Plan, block: usize, end: Label) -> Result<()> {
        let block = &plan.function.blocks[block];
        let (last, body) = block.instructions.split_last().expect("the plan has seen its end");
        for instruction in body {
            self.go_to(instruction.line);
            let mut numbers = match instruction.op {
                Spv::Phi => self.incoming(instruction)?.into_iter().map(|cell| self.snapshot(cell)).collect(),
                Spv::FunctionCall => {
                    let arguments =
                        instruction.rest(3).iter().map(|&id| self.value(id)).collect::<Result<_>>()?;
                    let mut result = self.call(instruction.word(2)?, arguments)?;
                    // A function that never returns has made no result, and that for a null queue needs none.
                    if result.is_empty() {
                        result =
                            self.filled(instruction.word(0)?, |lowering, scalar| lowering.number(scalar, 0))?;
                    }
                    result
                }
                _ => self.instruction(instruction)?,
            };
            self.spend(1)?;
            let Some(id) = instruction.result() else { continue };
            let mut bounds = self.bounds_of(instruction)?;
            if plan.outliving.contains(&id) {
                let cells = Vec::from_iter(numbers.iter().map(|number| self.fresh(number.scalar)));
                self.assign(&cells, &numbers);
                (numbers, bounds) = (cells, Vec::new());
            }
            let value = self.typed(instruction.word(0)?, numbers)?;
            self.frame.values.insert(id, Value { bounds, ..value });
        }
        self.go_to(last.line);
        self.leave(plan, block.label, last, end)
    }

    fn incoming(&mut self, phi: &Instruction) -> Result<Vec<Num>> {
        if !self.frame.incoming.contains_key(&phi.word(1)?) {
            let cells = self.filled(phi.word(0)?, Self::fresh)?;
            self.frame.incoming.insert(phi.word(1)?, cells);
        }
        Ok(self.frame.incoming[&phi.word(1)?].clone())
    }

    /// Hands a block's phis their values, and returns where a branch to it goes. Lanes that go elsewhere
    /// hand them over too, which does no harm: they set them again on any later way there.
    fn edge(&mut self, plan: &Plan, from: Id, to: Id) -> Result<Label> {
        let is_planned = |block: &&usize| plan.successors[plan.positions[&from]].contains(block);
        let block =
            plan.positions.get(&to).filter(is_planned).ok_or_else(|| invalid!("%{to} is not a block"))?;
        for phi in plan.function.blocks[*block].instructions.iter().take_while(|it| it.op == Spv::Phi) {
            let pair = phi.rest(2).as_chunks().0.iter().find(|[_, parent]| *parent == from);
            let [id, _] = pair.ok_or_else(|| invalid!("a phi has no value from %{from}"))?;
            let (cells, value) = (self.incoming(phi)?, self.value(*id)?);
            self.assign(&cells, &value.numbers);
            self.spend(phi.words.len())?;
        }
        Ok(self.frame.targets[&to])
    }

    fn leave(&mut self, plan: &Plan, from: Id, last: &Instruction, end: Label) -> Result<()> {
        let target = match last.op {
            Spv::Branch => self.edge(plan, from, last.word(0)?)?,
            Spv::BranchConditional => {
                let condition = self.scalar_operand(last, 0)?;
                let (yes, no) =
                    (self.edge(plan, from, last.word(1)?)?, self.edge(plan, from, last.word(2)?)?);
                self.emit(Op::Branch(yes, no), [], [condition.low]);
                return Ok(());
            }
            Spv::Switch => {
                let selector = self.scalar_operand(last, 0)?;
                for case in last.rest(2).chunks_exact(2 + usize::from(selector.is_wide())) {
                    let (label, value) = case.split_last().expect("a case has words");
                    let value = self.number(
                        selector.scalar,
                        value.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word)),
                    );
                    let (matches, next) = (self.integer(Spv::IEqual, selector, value), self.label());
                    let target = self.edge(plan, from, *label)?;
                    self.emit(Op::Branch(target, next), [], [matches.low]);
                    self.control(Op::Label(next));
                }
                self.edge(plan, from, last.word(1)?)?
            }
            Spv::Return => end,
            Spv::ReturnValue => {
                let value = self.value(last.word(0)?)?;
                if plan.has_one_return {
                    self.frame.result = value.numbers.to_vec();
                } else {
                    if self.frame.result.is_empty() {
                        self.frame.result = self.filled(value.type_id, Self::fresh)?;
                    }
                    self.assign(&self.frame.result.clone(), &value.numbers);
                }
                end
            }
            Spv::Unreachable => {
                self.control(Op::Trap);
                return Ok(());
            }
            op => return Err(invalid!("a block ends with Op{op:?}")),
        };
        self.control(Op::Jump(target));
        Ok(())
    }
}
