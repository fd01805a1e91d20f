//! Confirmation in a native dialog, for a host that has no terminal.

use std::time::Duration;

use menshen::{Answer, Consent, Question};
use tokio::sync::Mutex;

use super::escape_markup;
use super::helper::{Helper, System, output};

/// A player who has walked away must not keep the game from starting.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const TITLE: &str = "Menshen";
const ANSWERS: [(&str, Answer); 4] = [
    ("No", Answer::No),
    ("Once", Answer::Once),
    ("This run", Answer::ThisRun),
    ("Always", Answer::Always),
];

/// Asks with zenity or kdialog, AppleScript, or a Windows message box. With no desktop, or no
/// answer in two minutes, there is nobody to ask, and it does not try again.
#[derive(Debug, Default)]
pub struct Dialog {
    /// Also keeps to one dialog at a time.
    unanswered: Mutex<bool>,
}

impl Consent for Dialog {
    async fn ask(&self, question: &Question) -> Option<Answer> {
        let mut unanswered = self.unanswered.lock().await;
        let system = System::detect().ok().filter(|_| !*unanswered)?;
        let said = output(helpers(system, &wording(question)), TIME_LIMIT).await;
        *unanswered = said.is_err();
        let said = said.ok()?;
        // Closing the dialog prints nothing.
        Some(
            ANSWERS
                .iter()
                .find(|(label, _)| *label == said.trim())
                .map_or(Answer::No, |(_, answer)| *answer),
        )
    }
}

fn wording(
    Question {
        plugin,
        capability,
        request,
        scope,
        ..
    }: &Question,
) -> String {
    format!(
        "The plugin {plugin} wants to {request}.\n\nThis uses {capability}: {}.\n{scope}\nAllow it?",
        capability.describe()
    )
}

fn helpers(system: System, text: &str) -> Vec<Helper> {
    let labels = ANSWERS.map(|(label, _)| label);
    match system {
        System::Wayland | System::X11 => {
            let buttons = labels.iter().flat_map(|label| ["--extra-button", label]);
            let zenity = [
                "--question",
                "--switch",
                "--no-markup",
                "--width=480",
                "--title",
                TITLE,
                "--text",
                text,
            ];
            // kdialog guesses whether a text is HTML, and expands backslashes in it.
            let html = format!(
                "<qt>{}</qt>",
                escape_markup(text)
                    .replace('\\', "&#92;")
                    .replace('\n', "<br>")
            );
            let kdialog = ["--title", TITLE, "--menu", &html];
            vec![
                Helper::new("zenity", &Vec::from_iter(zenity.into_iter().chain(buttons))),
                Helper::new(
                    "kdialog",
                    &Vec::from_iter(
                        kdialog
                            .into_iter()
                            .chain(labels.into_iter().flat_map(|label| [label; 2])),
                    ),
                ),
            ]
        }
        System::Mac => vec![Helper::applescript(
            "choose from list (items 3 thru -1 of argv) with title (item 1 of argv) with prompt (item 2 of argv)",
            &[&[TITLE, text][..], &labels].concat(),
        )],
        System::Windows => vec![Helper::powershell(
            "if ([Windows.Forms.MessageBox]::Show($env:TEXT1, $env:TEXT0, 'YesNo', 'Warning', 'Button2') -eq 'Yes') { 'Once' }",
            &[TITLE, text],
        )],
    }
}
