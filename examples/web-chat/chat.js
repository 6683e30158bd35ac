import { connect } from "./hawser.min.js";

const element = (id) => document.getElementById(id);

function show(text) {
  const line = element("lines").appendChild(document.createElement("p"));
  line.textContent = text;
  line.scrollIntoView({ block: "nearest" });
}

function onSubmit(id, handle) {
  element(id).onsubmit = (event) => {
    event.preventDefault();
    handle(event.target.text.value).catch((error) => show(`⚠ ${error.message}`));
    event.target.reset();
  };
}

onSubmit("enter", async (name) => {
  const client = await connect(`ws://${location.hostname}:9850`, {
    token: encodeURIComponent(name),
    onState: (state) => element("state").replaceChildren(state),
  });
  const chat = await client.join(
    "chat",
    { room: "lobby" },
    {
      onPresence: ({ members }) =>
        element("members").replaceChildren([...members].sort().join(", ")),
      onGap: () => show("⚠ Some messages may be missing here."),
    },
  );
  element("enter").hidden = true;
  element("speak").hidden = false;
  element("speak").text.focus();
  onSubmit("speak", (text) => chat.perform("speak", text));
  for await (const message of chat) show(`${message.sender}: ${message.text}`);
});
