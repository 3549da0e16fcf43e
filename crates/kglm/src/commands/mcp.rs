//! The Model Context Protocol, on standard input and output.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::service::{OPERATIONS, Operation, Service, ServiceArgs};
use crate::{Globals, Outcome};

const INSTRUCTIONS: &str = "Answers from one knowledge graph. Try `ask` first, and tell the user its reading. If it \
                            declines, use `schema` and `link` to write a query, then `check` it and `query` it.";

#[derive(clap::Args)]
#[command(
    after_help = "Example, as the command in an assistant's settings:\n  kglm mcp --graph nodes.tsv --graph edges.tsv"
)]
pub struct Args {
    #[command(flatten)]
    service: ServiceArgs,
}

struct Tools(Arc<Service>);

fn tools() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(|operation| operation.is_tool)
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("kglm", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |own: &Operation| {
            let input = (own.input)().as_object().cloned().unwrap_or_default();
            Tool::new(own.name, own.about, input).with_annotations(ToolAnnotations::new().read_only(true))
        };
        Ok(ListToolsResult::with_all_items(tools().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool {}", request.name), None);
        let operation = tools().find(|own| own.name == request.name).ok_or_else(unknown)?;
        let input = Value::Object(request.arguments.unwrap_or_default());
        let work = self.0.clone().run(|service| (operation.run)(service, input));
        let result = match context.ct.run_until_cancelled(work).await {
            Some(Ok(json)) => CallToolResult::structured(json.parse().unwrap_or_default()),
            Some(Err(failure)) => CallToolResult::error(vec![ContentBlock::text(failure.message)]),
            None => CallToolResult::error(vec![ContentBlock::text("cancelled")]),
        };
        Ok(result.into())
    }
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let tools = Tools(Arc::new(args.service.load(None, globals)?));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async { anyhow::Ok(tools.serve(rmcp::transport::stdio()).await?.waiting().await?) });
    runtime.shutdown_background();
    served.map(|_| Outcome::Done)
}
