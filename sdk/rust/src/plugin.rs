//! The macro that turns a crate into a plugin.

/// Lists what the plugin offers. Write it once, with the keys that you need, in this order.
///
/// ```
/// # use menshen_sdk::{Result, command, event, hook, plugin, tool};
/// # fn prepare() -> Result { Ok(()) }
/// # /** A. */ #[tool] fn remember() -> Result { Ok(()) }
/// # /** B. */ #[tool] fn recall() -> Result { Ok(()) }
/// # /** C. */ #[command] fn memories() -> Result<String> { Ok(String::new()) }
/// # #[event("input")] fn on_input() -> Result { Ok(()) }
/// # #[hook("launch")] fn on_launch() -> Result { Ok(()) }
/// plugin! {
///     load: prepare,
///     tools: [remember, recall],
///     commands: [memories],
///     events: [on_input],
///     hooks: [on_launch],
/// }
/// ```
///
/// `load` is a `fn() -> Result` that runs when the host lists the tools: once, and not again after
/// a trap. Its error is logged.
#[macro_export]
macro_rules! plugin {
    (
        $(load: $load:path,)?
        $(tools: [$($tool:ty),* $(,)?] $(,)?)?
        $(commands: [$($command:ty),* $(,)?] $(,)?)?
        $(events: [$($event:ty),* $(,)?] $(,)?)?
        $(hooks: [$($hook:ty),* $(,)?] $(,)?)?
    ) => {
        #[doc(hidden)]
        pub struct __Plugin;

        impl $crate::__private::Declared for __Plugin {
            const PLUGIN: $crate::__private::Plugin = $crate::__private::Plugin {
                load: &[$($load)?],
                tools: &[$($(<$tool>::TOOL),*)?],
                commands: &[$($(<$command>::COMMAND),*)?],
                events: &[$($(<$event>::EVENT),*)?],
                hooks: &[$($(<$hook>::HOOK),*)?],
            };
        }

        #[cfg(target_family = "wasm")]
        const _: () = {
            type __Exports = $crate::__private::Exports<__Plugin>;
            $crate::__export_first!(__Exports:
                $($(events $event,)*)? $($(commands $command,)*)? $($(tools $tool,)*)? $(tools $load,)?
            );
            $crate::__export_first!(__Exports: $($(hooks $hook,)*)?);
        };
    };
}

/// Exports the first world named, if any. The worlds of events, commands and tools each include the
/// next, so a component has no export beyond the smallest world that fits it.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_first {
    ($exports:ident:) => {};
    ($exports:ident: $world:ident $($rest:tt)*) => {
        $crate::__private::$world::export!($exports with_types_in $crate::__private::$world);
    };
}
