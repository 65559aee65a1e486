// Puts a talk button on another site's page, in this script's place:
//   <script src="https://GATEWAY/page/embed.js" data-agent="NAME" async></script>
// It is no module, since a module cannot find its own tag.
{
  const script = document.currentScript;
  import(new URL("talk-button.js", script.src)).then(({ TalkButton }) => new TalkButton(script));
}
