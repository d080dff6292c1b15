// The Java judge: javac over the files that its arguments name, with the libraries of $CLASSPATH. indexes.py has the output.
import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import javax.lang.model.element.*;
import javax.tools.ToolProvider;

public class Index extends TreePathScanner<Void, Void> {
    private final Trees trees;
    private final CompilationUnitTree unit;
    private final String text;

    Index(Trees trees, CompilationUnitTree unit) throws IOException {
        this.trees = trees;
        this.unit = unit;
        this.text = unit.getSourceFile().getCharContent(true).toString();
    }

    public static void main(String[] paths) throws IOException {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(null, null, null);
        var options = List.of("-proc:none", "-cp", System.getenv().getOrDefault("CLASSPATH", "."));
        var task = (JavacTask) compiler.getTask(null, files, null, options, null, files.getJavaFileObjects(paths));
        var units = task.parse();
        task.analyze();
        for (var unit : units) new Index(Trees.instance(task), unit).scan(unit, null);
    }

    @Override
    public Void visitClass(ClassTree node, Void unused) {
        define(node, node.getModifiers(), "");
        return super.visitClass(node, unused);
    }

    @Override
    public Void visitMethod(MethodTree node, Void unused) {
        if (node.getReturnType() != null) define(node, node.getReturnType(), "\\s*\\(");
        return super.visitMethod(node, unused);
    }

    @Override
    public Void visitVariable(VariableTree node, Void unused) {
        define(node, node.getType(), "");
        return super.visitVariable(node, unused);
    }

    @Override
    public Void visitIdentifier(IdentifierTree node, Void unused) {
        use(node);
        return super.visitIdentifier(node, unused);
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree node, Void unused) {
        use(node);
        return super.visitMemberSelect(node, unused);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree node, Void unused) {
        use(node);
        return super.visitMemberReference(node, unused);
    }

    /** The tree gives no place for a name. It is the first such word after the part that comes before it. */
    private void define(Tree node, Tree before, String after) {
        var element = trees.getElement(getCurrentPath());
        if (element == null || dotted(element) == null) return;
        var word = Pattern.compile("\\b" + Pattern.quote(element.getSimpleName().toString()) + "\\b" + after).matcher(text);
        var start = Math.max(trees.getSourcePositions().getStartPosition(unit, node), end(before));
        if (end(node) > 0 && word.find((int) start) && word.start() < end(node)) print(element, dotted(element), word.start());
    }

    private void use(Tree node) {
        var element = trees.getElement(getCurrentPath());
        if (element == null || dotted(element) == null) return;
        var name = element.getSimpleName().toString();
        if (text.startsWith(name, end(node) - name.length())) print(element, "", end(node) - name.length());
    }

    private int end(Tree node) {
        return node == null ? -1 : (int) trees.getSourcePositions().getEndPosition(unit, node);
    }

    /** An element's name after those of its classes; null for one that is local or in an anonymous class. */
    private static String dotted(Element element) {
        var owner = element.getEnclosingElement();
        if (element.getSimpleName().isEmpty() || element instanceof TypeParameterElement) return null;
        if (owner instanceof PackageElement) return element.getSimpleName().toString();
        return owner instanceof TypeElement && dotted(owner) != null ? dotted(owner) + "." + element.getSimpleName() : null;
    }

    private void print(Element element, String dotted, int offset) {
        var path = Path.of("").toAbsolutePath().relativize(Path.of(unit.getSourceFile().toUri()));
        var line = unit.getLineMap().getLineNumber(offset);
        var column = offset - unit.getLineMap().getStartPosition(line) + 1;
        System.out.printf("%s %s\t%s\t%s\t%d\t%d%n", element.getEnclosingElement(), element, dotted, path, line, column);
    }
}
