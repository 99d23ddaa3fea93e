"""Someone else's agent, to be run under `opentelemetry-instrument`. It knows nothing of Skillway.

Usage: instrumented_agent.py langgraph|openai TOOLS.py SCRIPT.json

The framework, its instrumentor and the exporter are real. The model is scripted: SCRIPT maps each question to the calls
to ask for, and the answer. Prints the time at which each question was taken up.
"""

import inspect
import json
import runpy
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from opentelemetry import trace


def scripted_model(script):
    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            plan, done = script[messages[0]["content"]], sum(each["role"] == "tool" for each in messages)
            message = {"role": "assistant", "content": plan["answer"]}
            if done < len(plan["calls"]):
                tool, args = plan["calls"][done]
                function = {"name": tool, "arguments": json.dumps(args)}
                call = {"id": f"call_{done}", "type": "function", "function": function}
                message = {"role": "assistant", "content": None, "tool_calls": [call]}
            choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "chatcmpl-1", "model": "scripted", "choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def langgraph_agent(url, tools):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="scripted", base_url=url, api_key="none").bind_tools(list(tools.values()))
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(list(tools.values())))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    compiled = graph.compile()
    return lambda question: compiled.invoke({"messages": [("user", question)]}, {"recursion_limit": 100})


def openai_agent(url, tools):
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none")

    @trace.get_tracer("desk").start_as_current_span("answer")
    def answer(question):
        messages = [{"role": "user", "content": question}]
        while (
            reply := client.chat.completions.create(model="scripted", messages=messages).choices[0].message
        ).tool_calls:
            messages.append(reply)
            for call in reply.tool_calls:
                output = tools[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(output)})

    return answer


if __name__ == "__main__":
    framework, tools_file, script_file = sys.argv[1:]
    script = json.loads(Path(script_file).read_text())
    tools = {name: held for name, held in runpy.run_path(tools_file).items() if inspect.isfunction(held)}
    ask = {"langgraph": langgraph_agent, "openai": openai_agent}[framework](scripted_model(script), tools)
    for question in script:
        print(time.time())
        ask(question)
