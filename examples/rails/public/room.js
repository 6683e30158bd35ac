const element = (id) => document.getElementById(id);

const room = ActionCable.createConsumer().subscriptions.create("ChatChannel", {
  connected: () => element("state").replaceChildren("Connected"),
  disconnected: () => element("state").replaceChildren("Connecting"),
  received({ name, text }) {
    element("messages").appendChild(document.createElement("li")).append(`${name}: ${text}`);
  },
});

element("text").form.onsubmit = (event) => {
  event.preventDefault();
  room.perform("speak", { text: element("text").value });
  event.target.reset();
};

// Forty visitors, who together search 16 times a second. Four threads manage eight.
element("crowd").onclick = (event) => {
  event.target.disabled = true;
  const received = ({ asked_at }) => {
    if (asked_at) element("wait").textContent = `A search takes ${Date.now() - asked_at} ms.`;
  };
  const visitors = Array.from({ length: 40 }, () =>
    ActionCable.createConsumer().subscriptions.create("ChatChannel", {
      connected() {
        this.ready = true;
      },
      disconnected() {
        this.ready = false;
      },
      received,
    }),
  );
  let turn = 0;
  setInterval(() => {
    const visitor = visitors[turn++ % visitors.length];
    if (visitor.ready) visitor.perform("search", { asked_at: Date.now() });
  }, 1000 / 16);
};
