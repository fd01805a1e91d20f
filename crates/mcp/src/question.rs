//! A consent question as an MCP elicitation form, and the person's reply as an answer.

use menshen::{Answer, Question, one_line};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::json;

const FIELD: &str = "allow";
const CHOICES: [(&str, Answer); 4] = [
    ("once", Answer::Once),
    ("for this run", Answer::ThisRun),
    ("always", Answer::Always),
    ("no", Answer::No),
];

pub(crate) fn form(question: &Question) -> serde_json::Result<ElicitRequestParams> {
    let message = format!(
        "The plugin {} wants to {}. This uses {}, which is high risk. {}",
        question.plugin, question.request, question.capability, question.scope,
    );
    // The field is required and has no default, so accepting an empty form allows nothing.
    let schema = json!({
        "type": "object",
        "properties": {
            FIELD: { "type": "string", "title": "Allow?", "enum": CHOICES.map(|(label, _)| label) },
        },
        "required": [FIELD],
    });
    Ok(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: one_line(&message).into_owned(),
        requested_schema: serde_json::from_value(schema)?,
    })
}

/// `None` if the person did not choose, which refuses this request and leaves the question open.
pub(crate) fn answer(reply: &ElicitResult) -> Option<Answer> {
    match reply.action {
        ElicitationAction::Accept => {
            let chosen = reply.content.as_ref()?.get(FIELD)?;
            CHOICES
                .into_iter()
                .find(|(label, _)| chosen == label)
                .map(|(_, answer)| answer)
        }
        ElicitationAction::Decline => Some(Answer::No),
        _ => None,
    }
}
