// A prebuilt JupyterLab extension, written by hand so that installing needs no Node.
(function () {
  "use strict";
  const STYLE = `
    .jp-NotebookPanel .tfnb-card .tfnb-fix > button { display: inline-block !important; }
    .jp-NotebookPanel .tfnb-card .tfnb-hint { display: none; }`;
  let sharedScope;

  async function shared(name) {
    const versions = Object.values(sharedScope[name]);
    const factory = await (versions.find((version) => version.loaded) || versions[0]).get();
    return factory();
  }

  function insertFix(panel, index, fix) {
    const source = fix.querySelector(".tfnb-code").textContent;
    const notebook = panel.content;
    const below = notebook.widgets[index + 1];
    if (!below || below.model.sharedModel.getSource() !== source) {
      panel.model.sharedModel.insertCell(index + 1, { cell_type: "code", source, metadata: { trusted: true } });
    }
    notebook.activeCellIndex = index + 1;
    notebook.deselectAll();
    notebook.scrollToItem(index + 1).then(() => notebook.activate(), () => {});
    return "Inserted below. Run it when you are ready.";
  }

  function listen(panel) {
    panel.node.addEventListener("click", (event) => {
      const button = event.target.closest(".tfnb-card .tfnb-fix > button");
      const index = button ? panel.content.widgets.findIndex((cell) => cell.node.contains(button)) : -1;
      if (index >= 0) {
        const fix = button.parentElement;
        fix.querySelector(".tfnb-status").textContent = insertFix(panel, index, fix);
      }
    });
  }

  async function plugin() {
    const { INotebookTracker } = await shared("@jupyterlab/notebook");
    return {
      id: "tfnbhelper:buttons",
      autoStart: true,
      requires: [INotebookTracker],
      activate(app, tracker) {
        document.head.appendChild(document.createElement("style")).textContent = STYLE;
        tracker.forEach(listen);
        tracker.widgetAdded.connect((_, panel) => listen(panel));
      },
    };
  }

  window._JUPYTERLAB = window._JUPYTERLAB || {};
  window._JUPYTERLAB.tfnbhelper = {
    init(scope) {
      sharedScope = scope;
    },
    async get() {
      const loaded = { __esModule: true, default: await plugin() };
      return () => loaded;
    },
  };
})();
