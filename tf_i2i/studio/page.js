// Refuses too large a drop before it is sent. Gradio's own notice would treat the file's name as HTML.
for (const kind of ["change", "drop"]) {
  window.addEventListener(kind, (event) => {
    const files = event.dataTransfer?.files ?? event.target.files;
    const notice = document.getElementById("too-large");
    if (!files?.length || !notice) return;
    notice.hidden = [...files].reduce((bytes, file) => bytes + file.size, 0) <= Number(notice.dataset.bytes);
    if (notice.hidden) return;
    event.preventDefault();
    event.stopPropagation();
    if (kind === "change") event.target.value = "";
  }, true);
}

// A file dropped beside its target would replace the page, and the results with it.
for (const kind of ["dragover", "drop"]) {
  window.addEventListener(kind, (event) => event.preventDefault());
}
