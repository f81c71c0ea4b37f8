// Leaves Tab in AXON to the kernel. JupyterLab would add the cell's own words, and it merges lists that replace
// different stretches of the line wrongly: `--a` became `--axon`, and `Vet` became `VetVet`.

const FROM_THE_TEXT = "CompletionProvider:context";
const COMMAND = /^[ \t]*(?:\w+ *= *)?%axon\b/;

export function leaveToKernel(completer: Jupyter.Completer, isAxon: (text: string) => boolean) {
  const provider = completer.getProviders().get(FROM_THE_TEXT);
  if (!provider) return;
  const fetch = provider.fetch.bind(provider);
  provider.fetch = async (request, ...rest) => {
    const { text, offset } = request;
    const line = text.slice(0, offset).split("\n").pop() ?? "";
    return isAxon(text) || COMMAND.test(line) ? { start: offset, end: offset, items: [] } : fetch(request, ...rest);
  };
}
