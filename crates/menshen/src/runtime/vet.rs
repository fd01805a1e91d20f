//! Refuses the known ways in which a small component costs the compiler all the host's memory.
//!
//! Only in a child process is the compiler capped. What does not parse passes here, and the
//! compiler says what is wrong with it.

use wasmparser::{
    ComponentAlias, ComponentExternalKind, ComponentInstance, ComponentOuterAliasKind,
    ComponentTypeRef, FunctionBody, Operator, Parser, Payload,
};

/// wasmtime copies a nested component's definitions once for each instance, at every level.
const MAX_DEFINITIONS: u64 = 1_000_000;
/// Cranelift tracks each local through each block.
const MAX_LOCALS_TIMES_BLOCKS: u64 = 100_000_000;

/// Why a component is not given to the compiler.
#[derive(Debug, thiserror::Error)]
pub(super) enum TooCostly {
    #[error("its nested components unfold to more than {MAX_DEFINITIONS} definitions")]
    Nesting,
    #[error("it instantiates a component that it takes from an import or an instance")]
    Indirect,
    #[error(
        "a function with {locals} locals and {blocks} blocks is too costly to compile; build it with optimisation on"
    )]
    Function { locals: u64, blocks: u64 },
}

/// A component or a core module that is being read.
#[derive(Default)]
struct Scope {
    is_component: bool,
    /// Its own, and those of the instances that it makes.
    definitions: u64,
    /// The same count for each component that it can name, where that is known.
    components: Vec<Option<u64>>,
}

impl Scope {
    fn component(&self, index: u32) -> Option<u64> {
        *self.components.get(index as usize)?
    }

    fn define(&mut self, count: u64) -> Result<(), TooCostly> {
        self.definitions += count;
        if self.definitions > MAX_DEFINITIONS {
            return Err(TooCostly::Nesting);
        }
        Ok(())
    }
}

pub(super) fn check(component: &[u8]) -> Result<(), TooCostly> {
    let (mut scope, mut outer) = (Scope::default(), Vec::new());
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { encoding, .. } => {
                outer.push(std::mem::take(&mut scope));
                scope.is_component = encoding == wasmparser::Encoding::Component;
            }
            Payload::End(_) => {
                let ended = std::mem::replace(&mut scope, outer.pop().unwrap_or_default());
                if ended.is_component {
                    scope.components.push(Some(ended.definitions));
                }
                scope.define(1)?;
            }
            Payload::CodeSectionEntry(body) => check_function(&body)?,
            section => count_definitions(section, &mut scope, &outer)?,
        }
    }
    Ok(())
}

fn count_definitions(
    section: Payload,
    scope: &mut Scope,
    outer: &[Scope],
) -> Result<(), TooCostly> {
    use ComponentExternalKind::Component;
    match section {
        Payload::InstanceSection(items) => scope.define(items.count().into())?,
        Payload::ComponentCanonicalSection(items) => scope.define(items.count().into())?,
        Payload::ComponentTypeSection(items) => scope.define(items.count().into())?,
        Payload::ComponentInstanceSection(items) => {
            for item in items.into_iter().map_while(Result::ok) {
                scope.define(1)?;
                if let ComponentInstance::Instantiate {
                    component_index, ..
                } = item
                {
                    scope.define(
                        scope
                            .component(component_index)
                            .ok_or(TooCostly::Indirect)?,
                    )?;
                }
            }
        }
        Payload::ComponentAliasSection(items) => {
            for item in items.into_iter().map_while(Result::ok) {
                scope.define(1)?;
                let component = match item {
                    ComponentAlias::InstanceExport {
                        kind: Component, ..
                    } => None,
                    ComponentAlias::Outer {
                        kind: ComponentOuterAliasKind::Component,
                        count,
                        index,
                    } => {
                        let mut scopes = std::iter::once(&*scope).chain(outer.iter().rev());
                        scopes
                            .nth(count as usize)
                            .and_then(|it| it.component(index))
                    }
                    _ => continue,
                };
                scope.components.push(component);
            }
        }
        Payload::ComponentImportSection(items) => {
            for item in items.into_iter().map_while(Result::ok) {
                scope.define(1)?;
                if matches!(item.ty, ComponentTypeRef::Component(_)) {
                    scope.components.push(None);
                }
            }
        }
        Payload::ComponentExportSection(items) => {
            for item in items.into_iter().map_while(Result::ok) {
                scope.define(1)?;
                if item.kind == Component {
                    scope.components.push(scope.component(item.index));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

fn check_function(body: &FunctionBody) -> Result<(), TooCostly> {
    let groups = body.get_locals_reader().into_iter().flatten();
    let locals: u64 = groups
        .map_while(Result::ok)
        .map(|(count, _)| u64::from(count))
        .sum();
    let fits = |blocks: usize| locals.saturating_mul(blocks as u64) <= MAX_LOCALS_TIMES_BLOCKS;
    // No block is shorter than a byte, so few functions have to be read.
    if fits(body.as_bytes().len()) {
        return Ok(());
    }
    let operators = body.get_operators_reader().into_iter().flatten();
    let blocks = operators
        .map_while(Result::ok)
        .filter(starts_a_block)
        .count();
    if fits(blocks) {
        return Ok(());
    }
    Err(TooCostly::Function {
        locals,
        blocks: blocks as u64,
    })
}

fn starts_a_block(operator: &Operator) -> bool {
    use Operator::{Block, BrIf, If, Loop};
    matches!(
        operator,
        Block { .. } | Loop { .. } | If { .. } | BrIf { .. }
    )
}
